import type { Point, Status } from "../data/answers";
import { unix, windowSeconds } from "../format";
import { secondsWithData, spanOf, type Seconds } from "../measures";

export interface Measure {
  title: string;
  has(point: Point): unknown;
  value(point: Point, seconds: Seconds, series: string): number;
  text(n: number): string;
  /** The value of a time with no traffic. */
  idle: 0 | null;
}

export interface Series { series: Record<string, Point[]>; status: Status; now: number }

interface Stretch { from: number; to: number; value: number | null }

/** For ascending times, the value of the stretch that holds each. */
function sample(times: number[], stretches: Stretch[]): (number | null | undefined)[] {
  let i = 0;
  return times.map((time) => {
    while (i < stretches.length && stretches[i].to <= time) i++;
    return stretches[i]?.from <= time ? stretches[i].value : undefined;
  });
}

/**
 * The times at which any series steps, and each one's value from then on, since points differ in width.
 * The open window is left out, since it would look like a fall, and so are gaps.
 */
export function columns({ series, status, now }: Series, measure: Measure): [number[], ...(number | null)[][]] {
  const [start, end] = [unix(status.from), Math.min(unix(status.to), now - (now % windowSeconds))];
  const gaps = (status.gaps ?? []).map((gap): Stretch => ({ from: unix(gap.from), to: unix(gap.to), value: null }));
  const seconds = secondsWithData(status);
  const lines = Object.entries(series).map(([name, points]) =>
    points.filter(measure.has).map((point): Stretch => {
      const [from, to] = spanOf(point);
      return { from, to, value: measure.value(point, seconds(from, Math.min(to, now)), name) };
    }));
  const steps = [gaps, ...lines].flat().flatMap(({ from, to }) => [from, to]).filter((time) => time > start && time < end);
  const times = [...new Set([start, ...steps])].sort((a, b) => a - b);
  const unknown = sample(times, gaps);
  const values = lines.map((line) => sample(times, line).map((value, i) => value ?? (unknown[i] === null ? null : measure.idle)));
  return [[...times, Math.max(start, end)], ...values.map((line) => [...line, line.at(-1) ?? null])];
}
