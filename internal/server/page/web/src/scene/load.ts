import type { Page } from "../context";
import type { Graph, Node, Status } from "../data/answers";
import type { Side } from "../data/source";
import { walk } from "../data/walk";
import { percent, unix, whole, words } from "../format";
import { edgeKey, secondsWithData, type Seconds } from "../measures";
import { compare } from "./compare";
import { byId, isCut, type Line, type Scene } from "./scene";

type Content = Pick<Scene, "title" | "focus" | "nodes" | "edges" | "status" | "warnings" | "affected">;

const distinct = (edges: Line[]) => [...new Map(edges.map((edge) => [edgeKey(edge), edge])).values()];
const cutWarning = (graph: Graph) => (isCut(graph) ? [`Only the busiest ${whole(graph.edges.length)} of ${whole(graph.total!.edges)} edges were loaded.`] : []);

function statusWarnings({ gaps, partial, notes }: Status): string[] {
  const reasons = [...new Set(gaps?.map((gap) => words(gap.reason)))];
  return [
    ...(partial ? [`The answer is incomplete: ${partial.reasons.join("; ")}`] : []),
    ...(reasons.length ? [`This range has gaps (${reasons.join(", ")}), so a missing edge proves nothing.`] : []),
    ...(notes ?? []),
  ];
}

async function overview({ source, scope, state }: Page): Promise<Content> {
  const open = state.group && state.open;
  let graph = await source.graph(scope, state.group, open);
  // One group for everything would say nothing.
  const ungrouped = graph.nodes.every((node) => node.id === "(none)" || node.kind === "internet");
  if (state.group && ungrouped) graph = await source.graph(scope, "", "");
  const nodes = byId(graph.nodes);
  const edges = open ? graph.edges.filter((edge) => nodes.get(edge.source)?.group || nodes.get(edge.target)?.group) : graph.edges;
  const ends = new Set(edges.flatMap((edge) => [edge.source, edge.target]));
  const unnamed = graph.unnamed?.share ?? 0;
  return {
    title: open ? `${state.group}: ${open}` : "Overview",
    focus: "",
    nodes: byId(graph.nodes.filter((node) => ends.has(node.id))),
    edges,
    status: graph,
    warnings: [...cutWarning(graph), ...(unnamed >= 0.01 ? [`${percent(unnamed)} of the traffic has an end that no inventory names.`] : [])],
  };
}

async function neighbourhood({ source, scope, state }: Page): Promise<Content> {
  const load = async (side: Side) => {
    const graph = await source.around(scope, state.focus, side, state.depth);
    // The busiest edges of a deep walk may lack the nearest ones.
    return isCut(graph) && state.depth > 1 ? [graph, await source.around(scope, state.focus, side, 1)] : [graph];
  };
  const graphs = (await Promise.all([load("callers"), load("dependencies")])).flat();
  const nodes = byId(graphs.flatMap((graph) => graph.nodes));
  // The focus is missing from both answers if it is hidden.
  const centre = nodes.get(state.focus) ?? (await source.service(scope, state.focus)).node;
  return {
    title: centre.id,
    focus: centre.id,
    nodes: nodes.set(centre.id, centre),
    edges: distinct(graphs.flatMap((graph) => graph.edges)),
    status: graphs.find((graph) => graph.partial) ?? graphs[0],
    warnings: graphs.flatMap(cutWarning),
  };
}

async function blastRadius({ source, scope, state }: Page): Promise<Content> {
  const [blast, service] = await Promise.all([source.blast(scope, state.focus), source.service(scope, state.focus)]);
  const affected = blast.affected.map(({ id, kind, owners, tiers }): Node => ({ id, kind, properties: { owner: owners, tier: tiers } }));
  const nodes = byId([...affected, service.node]);
  const edges = blast.affected.map(({ id, path, possible, async }) => ({ source: id, target: path[1], inferred: possible, async }));
  return {
    title: `Blast radius of ${service.node.id}`,
    focus: service.node.id,
    nodes,
    edges: edges.filter((edge) => nodes.has(edge.target)),
    affected: blast.affected,
    status: blast,
    warnings: [],
  };
}

/** A node on both sides stands on the nearer one, or else among the dependencies. */
function levelsAround(edges: Line[], focus: string): Map<string, number> {
  const levels = new Map<string, number>();
  for (const [id, { distance }] of walk(edges, focus, "dependencies").reached) levels.set(id, distance);
  for (const [id, { distance }] of walk(edges, focus, "callers").reached) {
    if (distance < (levels.get(id) ?? Infinity)) levels.set(id, -distance);
  }
  return levels;
}

function secondsOf(status: Status, now: number): Seconds {
  const from = unix(status.from);
  return secondsWithData(status)(from, from > 0 ? Math.min(unix(status.to), now) : from);
}

export async function loadScene(page: Page): Promise<Scene> {
  const { view, focus, depth, group, open, hops, more, before, layers } = page.state;
  const blast = view === "blast" && focus !== "";
  const load = blast ? blastRadius : focus ? neighbourhood : overview;
  const [content, diff] = await Promise.all([load(page), before && !blast ? page.source.diff?.(page.scope, before) : undefined]);
  const key = JSON.stringify([blast, focus, depth, group, open, hops, more, layers, Boolean(diff)]);
  const plain = { ...content, key, seconds: secondsOf(content.status, page.source.extent ? page.now : Infinity) };
  const scene = diff ? compare(plain, diff) : plain;
  return {
    ...scene,
    levels: focus ? levelsAround(scene.edges, scene.focus) : undefined,
    warnings: [...new Set([...scene.warnings, ...statusWarnings(scene.status)])],
  };
}
