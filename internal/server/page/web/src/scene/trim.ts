import type { Node } from "../data/answers";
import { count } from "../format";
import { edgeKey, weight } from "../measures";
import { lineUrgency, nodeUrgency, type Line, type Scene } from "./scene";

/** The part of a scene that is drawn. A node of kind "more" stands for those left out of a column. */
export interface Drawing {
  nodes: Node[];
  edges: Line[];
  levels?: Map<string, number>;
  leftOut: { nodes: number; edges: number };
}

const usualLimits = { nodes: 24, column: 10, edgesForEachNode: 1.4 };
const widerLimits = { nodes: 60, column: 30, edgesForEachNode: 3 };
const deepestColumn = 6;
/** So few edges never make a tangle. */
const fewEdges = 16;
const mostEdges = 100;

/** What is unwell or has changed comes first, then what is already drawn, then the busiest. */
function rankNodes(scene: Scene, drawn: (key: string) => boolean): Node[] {
  const scores = new Map([...scene.nodes.values()].map((node) => [node.id, { node, change: 0, traffic: 0, health: nodeUrgency(node), drawn: Number(drawn(node.id)) }]));
  for (const edge of scene.edges) {
    for (const score of [scores.get(edge.source)!, scores.get(edge.target)!]) {
      score.traffic += weight(edge) || 1;
      score.change = Math.max(score.change, lineUrgency(edge));
    }
  }
  return [...scores.values()]
    .sort((a, b) => b.change + b.health - a.change - a.health || b.drawn - a.drawn || b.traffic - a.traffic)
    .map((score) => score.node);
}

function pickOverview(ranked: Node[], limit: number): Node[] {
  const members = ranked.filter((node) => node.group).slice(0, limit - 4);
  return [...members, ...ranked.filter((node) => !node.group)].slice(0, limit);
}

/** Fills the columns outwards, with nodes that are joined to the column before. */
function pickColumns(scene: Scene, ranked: Node[], limit: number, levels: Map<string, number>): Node[] {
  const columns = Map.groupBy(ranked, (node) => scene.levels!.get(node.id));
  const picked = [...(columns.get(0) ?? [])];
  for (const step of [-1, 1]) {
    let inner = new Set([scene.focus]);
    for (let level = step; columns.has(level) && Math.abs(level) <= deepestColumn && inner.size; level += step) {
      const joined = new Set(scene.edges.filter((e) => inner.has(step > 0 ? e.source : e.target)).map((e) => (step > 0 ? e.target : e.source)));
      const column = columns.get(level)!.filter((node) => joined.has(node.id)).slice(0, limit);
      const rest = columns.get(level)!.length - column.length;
      picked.push(...column);
      inner = new Set(column.map((node) => node.id));
      if (!rest) continue;
      const id = `\n${level}`;
      const label = count(rest, step > 0 ? "more callee" : "more caller");
      picked.push({ id, kind: "more", properties: { label } });
      levels.set(id, level);
    }
  }
  return picked;
}

export function leadsOutwards(edge: Line, levels: Map<string, number>): boolean {
  return levels.get(edge.target)! - levels.get(edge.source)! === 1;
}

/** Keeps an edge that joins each node to the rest, and then the best of the others. */
function pickEdges(edges: Line[], limit: number, drawn: (key: string) => boolean, levels?: Map<string, number>): Line[] {
  const known = (edge: Line) => Number(drawn(edgeKey(edge)));
  const ranked = edges.toSorted((a, b) => lineUrgency(b) - lineUrgency(a) || known(b) - known(a) || weight(b) - weight(a));
  const joined = new Set<string>();
  const needed = ranked.filter((edge) => {
    if (levels && !leadsOutwards(edge, levels)) return false;
    const ends = levels ? [levels.get(edge.target)! > 0 ? edge.target : edge.source] : [edge.source, edge.target];
    const before = joined.size;
    ends.forEach((id) => joined.add(id));
    return joined.size > before;
  });
  const room = edges.length > 3 * limit ? needed.length + limit / 8 : limit; // a dense map gets little more than its backbone
  return [...new Set([...needed, ...ranked])].slice(0, Math.max(room, needed.length)).reverse(); // the best are drawn on top
}

export function trim(scene: Scene, more: boolean, drawn: (key: string) => boolean): Drawing {
  const limits = more ? widerLimits : usualLimits;
  const ranked = rankNodes(scene, drawn);
  const levels = scene.levels && new Map(scene.levels);
  const nodes = levels ? pickColumns(scene, ranked, limits.column, levels) : pickOverview(ranked, limits.nodes);
  const ids = new Set(nodes.filter((node) => node.kind !== "more").map((node) => node.id));
  const between = scene.edges.filter((edge) => edge.source !== edge.target);
  const tangles = (edge: Line) => levels !== undefined && Math.abs(levels.get(edge.source)! - levels.get(edge.target)!) !== 1;
  const candidates = between.filter((edge) => ids.has(edge.source) && ids.has(edge.target) && (more || lineUrgency(edge) || !tangles(edge)));
  const edges = pickEdges(candidates, Math.min(mostEdges, Math.max(fewEdges, ids.size * limits.edgesForEachNode)), drawn, levels);
  return { nodes, edges, levels, leftOut: { nodes: scene.nodes.size - ids.size, edges: between.length - edges.length } };
}
