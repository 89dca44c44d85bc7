import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { Scope } from "../data/source";
import { bytes, clock, iso, percent, short, stamp } from "../format";
import { callLayerOf, callsOf, errorRate, requestsOf } from "../measures";
import { columns, type Measure, type Series } from "./columns";

const measures: Measure[] = [
  { title: "Requests a second", has: callsOf, value: (p, seconds) => requestsOf(callsOf(p)) / Math.max(1, seconds[callLayerOf(p)]), text: short, idle: 0 },
  { title: "Errors", has: (p) => callsOf(p)?.errors, value: errorRate, text: percent, idle: 0 },
  { title: "Bytes a second", has: (p) => p.network, value: (p, seconds) => p.network!.bytes / Math.max(1, seconds.network), text: bytes, idle: 0 },
];

/** Charts show what led up to the range as well. */
export const chartScope = (scope: Scope): Scope => ({ ...scope, range: Math.max(scope.range, 2 * 3600) });

const colour = (name: string) => () => getComputedStyle(document.documentElement).getPropertyValue(name);

/** Marks the values that follow a gap, since a short stretch between two is too narrow to see. */
function afterGaps(plot: uPlot, series: number): number[] {
  const values = Array.from(plot.data[series]);
  return values.flatMap((value, i) => (value && values[i - 1] === null ? [i] : []));
}

function options(measure: Measure, labels: string[], width: number): uPlot.Options {
  const axis = { stroke: "#7d8798", font: "10px Inter, system-ui, sans-serif", ticks: { show: false }, grid: { stroke: "#7d879826", width: 1 } };
  const time = (plot: uPlot, t: number) => (plot.scales.x.max! - plot.scales.x.min! > 172_800 ? iso(t).slice(5, 10) : clock(t));
  return {
    width, height: 92, padding: [6, 10, 0, 0], cursor: { y: false, drag: { x: false } },
    tzDate: (t) => uPlot.tzDate(new Date(t * 1000), "UTC"),
    scales: { y: { range: (_, __, most) => [0, most * 1.1 || 1] } },
    axes: [{ ...axis, size: 20, values: (plot, times) => times.map((t) => time(plot, t)) }, { ...axis, size: 52, space: 20, values: (_, ns) => ns.map(measure.text) }],
    series: [
      { label: "UTC", value: (_, t) => (t === null ? "" : stamp(t)) },
      ...labels.map((label, i): uPlot.Series => ({
        label, stroke: colour(i ? "--second" : "--accent"), dash: i ? [4, 3] : [], width: 1.5, points: { show: false, size: 4, filter: afterGaps },
        paths: uPlot.paths.stepped!({ align: 1 }),
        value: (_, n) => (n === null ? "" : measure.text(n)),
      })),
    ],
  };
}

export function Chart({ measure, ...props }: Series & { measure: Measure }) {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const plot = new uPlot(options(measure, Object.keys(props.series), holder.current!.clientWidth), columns(props, measure), holder.current!);
    return () => plot.destroy();
  }, [props.status]);
  return <section class="chart"><h3>{measure.title}</h3><div ref={holder} /></section>;
}

export function Charts(props: Series) {
  const points = Object.values(props.series).flat();
  return (
    <>
      {measures.filter((measure) => points.some(measure.has)).map((measure) => <Chart key={measure.title} measure={measure} {...props} />)}
      {props.status.notes?.map((note) => <p key={note} class="muted">{note}</p>)}
    </>
  );
}
