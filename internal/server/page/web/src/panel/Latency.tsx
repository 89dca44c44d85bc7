import type { History } from "../data/answers";
import { latency } from "../format";
import { callsOf } from "../measures";
import { Chart } from "./Chart";
import type { Measure } from "./columns";

const measure: Measure = {
  title: "Latency", has: (point) => callsOf(point)?.latency_ms, text: latency, idle: null,
  value: (point, _, series) => callsOf(point)!.latency_ms![series as "p50" | "p99"],
};

export function LatencyChart({ history, now }: { history: History; now: number }) {
  if (!history.points.some(measure.has)) return null;
  return <Chart measure={measure} series={{ p99: history.points, p50: history.points }} status={history} now={now} />;
}
