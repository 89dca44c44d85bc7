import { useAnswer, usePage } from "../context";
import type { Point } from "../data/answers";
import type { Scope, Source } from "../data/source";
import { latency, windowEnd, windowSeconds } from "../format";
import { callsOf } from "../measures";
import { Chart, chartScope } from "./Chart";
import type { Measure } from "./columns";

const mostPoints = 24;

const measure: Measure = {
  title: "Latency", has: (point) => callsOf(point)?.latency_ms, text: latency, idle: null,
  value: (point, _, series) => callsOf(point)!.latency_ms![series as "p50" | "p99"],
};

/** Only the sum of a range has percentiles, so each point is a question of its own. */
async function load(source: Source, scope: Scope, end: number, caller: string, callee: string) {
  const range = windowEnd(Math.max(windowSeconds, scope.range / mostPoints));
  const ends = Array.from({ length: Math.ceil(scope.range / range) }, (_, i) => end - i * range).reverse();
  const answers = await Promise.all(ends.map((to) => source.history!({ ...scope, to, range }, caller, callee)));
  const points = answers.map(({ edge, from, to }): Point => ({ ...edge, time: from, to }));
  return { points, status: { from: answers[0].from, to: answers.at(-1)!.to } };
}

export function LatencyChart() {
  const { source, scope, state, now } = usePage();
  const end = scope.to || windowEnd(now);
  const { data } = useAnswer(() => load(source, chartScope(scope), end, state.source, state.target), [scope, end]);
  if (!data?.points.some(measure.has)) return null;
  return <Chart measure={measure} series={{ p99: data.points, p50: data.points }} status={data.status} now={now} />;
}
