import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { Point, Status } from "../data/answers";
import type { Scope } from "../data/source";
import { bytes, clock, iso, percent, short, unix, windowSeconds } from "../format";
import { callsOf, errorRate, requestsOf } from "../measures";

interface Measure { title: string; has(point: Point): unknown; value(point: Point): number; text(n: number): string }

const measures: Measure[] = [
  { title: "Requests a second", has: callsOf, value: (p) => requestsOf(callsOf(p)) / windowSeconds, text: short },
  { title: "Errors", has: (p) => callsOf(p)?.errors, value: errorRate, text: percent },
  { title: "Bytes a second", has: (p) => p.network, value: (p) => p.network!.bytes / windowSeconds, text: bytes },
];

/** Charts show what led up to the range as well. */
export const chartScope = (scope: Scope): Scope => ({ ...scope, range: Math.max(scope.range, 2 * 3600) });

const colour = (name: string) => () => getComputedStyle(document.documentElement).getPropertyValue(name);

function options(measure: Measure, labels: string[], width: number): uPlot.Options {
  const axis = { stroke: "#7d8798", font: "10px Inter, system-ui, sans-serif", ticks: { show: false }, grid: { stroke: "#7d879826", width: 1 } };
  const time = (plot: uPlot, t: number) => (plot.scales.x.max! - plot.scales.x.min! > 172_800 ? iso(t).slice(5, 10) : clock(t));
  return {
    width, height: 92, padding: [6, 10, 0, 0], cursor: { y: false, drag: { x: false } },
    tzDate: (t) => uPlot.tzDate(new Date(t * 1000), "UTC"),
    scales: { y: { range: (_, __, most) => [0, most * 1.1 || 1] } },
    axes: [{ ...axis, size: 20, values: (plot, times) => times.map((t) => time(plot, t)) }, { ...axis, size: 52, space: 20, values: (_, ns) => ns.map(measure.text) }],
    series: [
      { label: "UTC", value: (_, t) => (t === null ? "" : clock(t)) },
      ...labels.map((label, i): uPlot.Series => ({
        label, stroke: colour(i ? "--second" : "--accent"), dash: i ? [4, 3] : [], width: 1.5, points: { show: false },
        value: (_, n) => (n === null ? "" : measure.text(n)),
      })),
    ],
  };
}

interface Props { series: Record<string, Point[]>; status: Status; now: number }

/** The open window is left out, since it would look like a fall, and so are gaps. */
function columns({ series, status, now }: Props, measure: Measure): uPlot.AlignedData {
  const times: number[] = [];
  for (let t = unix(status.from); t + windowSeconds <= Math.min(now, unix(status.to)); t += windowSeconds) times.push(t);
  const gaps = (status.gaps ?? []).map((gap) => [unix(gap.from), unix(gap.to)]);
  const idle = (t: number) => (gaps.some(([from, to]) => t >= from && t < to) ? null : 0);
  const lookups = Object.values(series).map((points) => new Map(points.filter(measure.has).map((point) => [unix(point.time), measure.value(point)])));
  return [times, ...lookups.map((found) => times.map((t: number) => found.get(t) ?? idle(t)))];
}

function Chart({ measure, ...props }: Props & { measure: Measure }) {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const plot = new uPlot(options(measure, Object.keys(props.series), holder.current!.clientWidth), columns(props, measure), holder.current!);
    return () => plot.destroy();
  }, [props.status]);
  return <section class="chart"><h3>{measure.title}</h3><div ref={holder} /></section>;
}

export function Charts(props: Props) {
  const points = Object.values(props.series).flat();
  return <>{measures.filter((measure) => points.some(measure.has)).map((measure) => <Chart key={measure.title} measure={measure} {...props} />)}</>;
}
