import type { Calls, Edge, Layers, Node, Point, Status } from "./data/answers";
import { bytes, percent, short, unix, whole } from "./format";

export const layerNames = ["network", "ipc", "trace"] as const;
export type LayerName = (typeof layerNames)[number];
export const layerTitles = { network: "Network", ipc: "IPC", trace: "Traces" };

const healths = ["unknown", "healthy", "degraded", "unhealthy"] as const;
export type Health = (typeof healths)[number];

/** The other spellings of unhealthy that the server knows. */
export const alsoUnhealthy = ["down", "critical"];
const spelled = (health: string) => (alsoUnhealthy.includes(health.toLowerCase()) ? "unhealthy" : health.toLowerCase());

/** How unwell something is: 0 unless it is degraded or unhealthy. */
export const severity = (health: string) => Math.max(0, healths.indexOf(spelled(health) as Health) - 1);

export function values(node: Node, property: string): string[] {
  if (property === "kind") return [node.kind];
  return Object.hasOwn(node.properties, property) ? [node.properties[property]].flat() : [];
}

/** The worst of what a node's property, its calls and its members say. */
export function healthOf(node: Node): Health {
  const said = [...values(node, "health"), node.call_health?.status ?? "", ...Object.keys(node.health ?? {})].map(spelled);
  return healths.findLast((health) => said.includes(health)) ?? "unknown";
}

export const isIntermediary = (node: Node) => /balancer|gateway|proxy/.test(node.kind);
export const edgeKey = (edge: { source: string; target: string }) => `${edge.source}\n${edge.target}`;
export const requestsOf = (calls?: Calls) => calls?.estimated_requests ?? calls?.requests ?? 0;

/** Layers see the same calls, so one is chosen and they are never added. */
export const callLayerOf = ({ ipc, trace }: Layers) => ((ipc?.requests ?? -1) >= (trace?.requests ?? 0) ? "ipc" : "trace");
export const callsOf = (edge: Layers) => edge[callLayerOf(edge)];

/** All that is uncertain about an edge, in any layer. */
export function doubtsOf(edge: Edge): { about: string; text: string }[] {
  const counts = (["ipc", "trace"] as const).flatMap((layer) => {
    const calls = edge[layer];
    if (!calls?.uncertain_requests) return [];
    const text = `the count of ${whole(calls.requests)} may be off by ${whole(calls.uncertain_requests)}`;
    return [{ about: `requests (${layerTitles[layer]})`, text }];
  });
  return [...(edge.uncertain ?? []), ...counts];
}

export const isAsync = (edge: Edge) => Boolean(edge.async ?? callsOf(edge)?.async);
export const weight = (edge: Layers) => edge.network?.bytes ?? requestsOf(callsOf(edge)) * 1000;

/** A point's start and end, in Unix seconds. */
export const spanOf = ({ time, to }: Point) => [unix(time), unix(to)];

/** The time that each layer's rates are over, or 0 if it is unknown. */
export type Seconds = Record<LayerName, number>;

/** Counts the seconds of a time that have data. Rates go by these, or a feed that lags or began late would dilute them. */
export function secondsWithData({ gaps = [], freshness }: Status): (from: number, to: number) => Seconds {
  const empty = gaps.filter((gap) => gap.reason === "no_data").map((gap) => [unix(gap.from), unix(gap.to)]);
  const count = (from: number, to: number) =>
    empty.reduce((left, [start, end]) => left - Math.max(0, Math.min(to, end) - Math.max(from, start)), Math.max(0, to - from));
  return (from, to) => {
    const of = (layer: LayerName) => {
      const reported = freshness?.reported_to?.[layer];
      return count(from, reported ? Math.min(to, unix(reported)) : to);
    };
    return { network: of("network"), ipc: of("ipc"), trace: of("trace") };
  };
}

export function errorRate(edge: Layers): number {
  const calls = callsOf(edge);
  return calls?.requests ? calls.errors / calls.requests : 0;
}

export const failingRate = 0.05;
export const isFailing = (edge: Layers) => errorRate(edge) >= failingRate && callsOf(edge)!.errors > 1;

/** These give a total where the map has no times. */
export const byteRate = (n: number, seconds: number) => (seconds ? `${bytes(n / seconds)}/s` : bytes(n));

export function requestRate(calls: Calls, seconds: number): string {
  const about = requestsOf(calls) === calls.requests ? "" : "~";
  return about + (seconds ? `${short(requestsOf(calls) / seconds)} req/s` : `${short(requestsOf(calls))} req`);
}

export function trafficLabel(edge: Layers, seconds: Seconds): string {
  const calls = callsOf(edge);
  if (isFailing(edge)) return `${percent(errorRate(edge))} errors`;
  if (calls?.requests) return requestRate(calls, seconds[callLayerOf(edge)]);
  return edge.network ? byteRate(edge.network.bytes, seconds.network) : "";
}
