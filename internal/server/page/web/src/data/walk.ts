import type { Edge } from "./answers";
import type { Side } from "./source";

export interface Reached { distance: number; from: string }

export const nearEnd = (edge: Edge, side: Side) => (side === "callers" ? edge.target : edge.source);
export const farEnd = (edge: Edge, side: Side) => (side === "callers" ? edge.source : edge.target);

/** Walks breadth first. As in the server's walks, nothing is reached through the internet or through monitoring. */
export function walk(edges: Edge[], start: string, side: Side, depth = Infinity, passes: (id: string) => boolean = () => true) {
  const next = Map.groupBy(edges, (edge) => nearEnd(edge, side));
  const reached = new Map<string, Reached>([[start, { distance: 0, from: "" }]]);
  const followed: Edge[] = [];
  const monitors = new Set<string>();
  for (const [id, { distance }] of reached) {
    if (distance >= depth || (distance > 0 && (id === "internet" || monitors.has(id) || !passes(id)))) continue;
    for (const edge of next.get(id) ?? []) {
      if (edge.monitoring && distance > 0) continue;
      followed.push(edge);
      if (edge.monitoring && !reached.has(farEnd(edge, side))) monitors.add(farEnd(edge, side));
      if (!reached.has(farEnd(edge, side))) reached.set(farEnd(edge, side), { distance: distance + 1, from: id });
    }
  }
  return { reached, followed };
}

export function pathBack(reached: Map<string, Reached>, id: string): string[] {
  const path = [];
  for (let at = id; at; at = reached.get(at)!.from) path.push(at);
  return path;
}
