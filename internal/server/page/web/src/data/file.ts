import { isAsync, isIntermediary, layerNames, values } from "../measures";
import type { Affected, Graph, Node } from "./answers";
import { group } from "./group";
import { Refusal, searchLimit, type Scope, type Source } from "./source";
import { pathBack, walk } from "./walk";

function holds(node: Node, condition: string): boolean {
  const [name, ...value] = condition.toLowerCase().split("=");
  return values(node, name).some((held) => held.toLowerCase() === value.join("="));
}

function matches(node: Node, text: string): boolean {
  const texts = [node.id, ...Object.values(node.properties).flat()];
  return texts.some((held) => held.toLowerCase().includes(text)) || (text.includes("=") && holds(node, text));
}

function narrow(whole: Graph, scope: Scope): Graph {
  const nodes = whole.nodes.filter((node) => !scope.hide.some((condition) => holds(node, condition)));
  const ids = new Set(nodes.map((node) => node.id));
  const off = Object.fromEntries(layerNames.filter((name) => scope.layers.length && !scope.layers.includes(name)).map((name) => [name, undefined]));
  const edges = whole.edges
    .map((edge) => ({ ...edge, ...off }))
    .filter((edge) => ids.has(edge.source) && ids.has(edge.target) && layerNames.some((name) => edge[name]));
  return { ...whole, nodes, edges };
}

function affected({ edges }: Graph, nodes: Map<string, Node>, start: string): Affected[] {
  const any = walk(edges, start, "callers").reached;
  const certain = walk(edges.filter((edge) => !edge.inferred), start, "callers", Infinity, (id) => !isIntermediary(nodes.get(id)!)).reached;
  const waiting = walk(edges.filter((edge) => !isAsync(edge)), start, "callers").reached;
  return [...any.keys()].slice(1).map((id) => {
    const node = nodes.get(id)!;
    const path = pathBack(certain.has(id) ? certain : any, id);
    return {
      id, path, kind: node.kind, distance: path.length - 1, possible: !certain.has(id), async: !waiting.has(id),
      tiers: values(node, "tier"), owners: values(node, "owner"),
    };
  });
}

/** Answers from the one map that `svcmap map --format html` put into the file. */
export function fileSource(whole: Graph): Source {
  const nodes = new Map(whole.nodes.map((node) => [node.id, node]));
  const known = (id: string) => {
    if (!nodes.has(id)) throw new Refusal(`There is no service "${id}" in this map.`, 404);
    return id;
  };
  return {
    graph: async (scope, groupBy, open) => (groupBy ? group(narrow(whole, scope), groupBy, open) : narrow(whole, scope)),
    services: async (scope) => narrow(whole, scope),
    async around(scope, id, side, depth) {
      const { reached, followed } = walk(narrow(whole, scope).edges, known(id), side, depth);
      return { ...whole, nodes: whole.nodes.filter((node) => reached.has(node.id)), edges: followed };
    },
    blast: async (scope, id) => ({ from: whole.from, to: whole.to, affected: affected(narrow(whole, scope), nodes, known(id)) }),
    async search(_, typed) {
      const text = typed.toLowerCase();
      const rank = (node: Node) => (node.id.toLowerCase().includes(text) ? node.id.length : Number.MAX_SAFE_INTEGER);
      const found = whole.nodes.filter((node) => matches(node, text)).sort((a, b) => rank(a) - rank(b));
      return { total: found.length, matches: found.slice(0, searchLimit) };
    },
    service: async (_, id) => ({
      node: nodes.get(known(id))!,
      callers: whole.edges.filter((edge) => edge.target === id).length,
      dependencies: whole.edges.filter((edge) => edge.source === id).length,
    }),
    properties: async () => [...new Set(whole.nodes.flatMap((node) => Object.keys(node.properties)))],
    links: async () => [],
  };
}
