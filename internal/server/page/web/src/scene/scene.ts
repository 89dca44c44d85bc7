import type { Affected, Edge, Graph, Node, NodeChange, Status } from "../data/answers";
import { healthOf, isFailing, severity, type Seconds } from "../measures";

export type Change = "added" | "degraded" | "removed" | "changed";

export interface Line extends Edge {
  change?: Change;
  /** What changed, in a few words. */
  detail?: string;
}

/** All that was loaded for a view. The table lists it, and the picture draws a part of it. */
export interface Scene {
  /** Scenes with one key share their layout, whatever their time. */
  key: string;
  title: string;
  nodes: Map<string, Node>;
  edges: Line[];
  focus: string;
  /** Around a focus, each node's column: callers are negative. */
  levels?: Map<string, number>;
  status: Status;
  seconds: Seconds;
  warnings: string[];
  affected?: Affected[];
  changedNodes?: NodeChange[];
  /** The unwell services of the whole map, where they were looked up, and how that fell short. */
  unwell?: Node[];
  healthNote?: string;
}

export const isCut = (graph: Graph) => (graph.total?.edges ?? 0) > graph.edges.length;
export const byId = (nodes: Node[]) => new Map(nodes.map((node) => [node.id, node]));
export const nodeUrgency = (node: Node) => severity(healthOf(node));

export function lineUrgency(line: Line): number {
  if (line.change) return { added: 4, degraded: 3, removed: 2, changed: 1 }[line.change];
  return isFailing(line) ? 1 : 0;
}

/** A group's name without the prefix that it has beside an open one. */
export const nameOf = (node: Node, property: string) =>
  node.kind === "group" && node.id.startsWith(`${property}=`) ? node.id.slice(property.length + 1) : node.id;
