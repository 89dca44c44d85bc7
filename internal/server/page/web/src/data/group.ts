import { edgeKey, requestsOf, values } from "../measures";
import type { Calls, Edge, Graph, Node } from "./answers";

/** Adds every counter of two blocks of a layer. The rest, such as latency, cannot be added and is left out. */
function addCounters<Block extends object>(a?: Block, b?: Block): Block | undefined {
  if (!a || !b) return a ?? b;
  const sums: Record<string, number> = {};
  for (const [name, value] of [...Object.entries(a), ...Object.entries(b)]) {
    if (typeof value === "number") sums[name] = (sums[name] ?? 0) + value;
  }
  return sums as Block;
}

function addCalls(a?: Calls, b?: Calls): Calls | undefined {
  if (!a || !b) return a ?? b;
  const estimated = (a.estimated_requests || b.estimated_requests) && requestsOf(a) + requestsOf(b);
  return { ...addCounters(a, b)!, estimated_requests: estimated, async: a.async && b.async };
}

function addEdges(a: Edge, b: Edge): Edge {
  return {
    source: a.source,
    target: a.target,
    inferred: a.inferred && b.inferred,
    uncertain: [...new Map([...(a.uncertain ?? []), ...(b.uncertain ?? [])].map((doubt) => [doubt.reason, doubt])).values()],
    network: addCounters(a.network, b.network),
    ipc: addCalls(a.ipc, b.ipc),
    trace: addCalls(a.trace, b.trace),
  };
}

export const groupOf = (node: Node, property: string) => values(node, property).toSorted().join(", ") || "(none)";

/** Merges the nodes that share a property, naming and counting the groups as the server does. */
export function group(graph: Graph, property: string, open: string): Graph {
  const nodes = new Map<string, Node>();
  const placed = new Map<string, string>();
  for (const node of graph.nodes) {
    const name = groupOf(node, property);
    if (node.kind === "internet" || name === open) {
      nodes.set(node.id, name === open ? { ...node, group: open } : node);
      continue;
    }
    const id = open ? `${property}=${name}` : name;
    const merged = nodes.get(id) ?? { id, kind: "group", properties: {}, members: 0, health: {} };
    const health = groupOf(node, "health");
    merged.members!++;
    merged.health![health] = (merged.health![health] ?? 0) + 1;
    nodes.set(id, merged);
    placed.set(node.id, id);
  }
  const edges = new Map<string, Edge>();
  for (const edge of graph.edges) {
    const moved = { ...edge, source: placed.get(edge.source) ?? edge.source, target: placed.get(edge.target) ?? edge.target };
    const earlier = edges.get(edgeKey(moved));
    edges.set(edgeKey(moved), earlier ? addEdges(earlier, moved) : moved);
  }
  return { ...graph, nodes: [...nodes.values()], edges: [...edges.values()] };
}
