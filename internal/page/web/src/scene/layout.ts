import { graphlib, layout as arrange } from "@dagrejs/dagre";
import { edgeKey } from "../measures";
import { leadsOutwards, type Drawing } from "./trim";

export interface Spot { x: number; y: number }
export interface Box extends Spot { width: number; height: number }

export interface Layout {
  /** The axis along which calls go. */
  axis: "x" | "y";
  centres: Map<string, Spot>;
  /** Where each edge passes the ranks between its ends. */
  bends: Map<string, Spot[]>;
}

export const card = { width: 184, height: 46 };
const columnStep = card.width + 104;
const rowStep = card.height + 12;
const roomyScreen = { width: 1040, height: 600 };

export function bounds({ centres, bends }: Layout): Box {
  const spots = [...centres.values(), ...[...bends.values()].flat()];
  const [xs, ys] = [spots.map((spot) => spot.x), spots.map((spot) => spot.y)];
  const [x, y] = [Math.min(...xs) - card.width / 2 - 28, Math.min(...ys) - card.height / 2 - 24];
  return { x, y, width: Math.max(...xs) + card.width / 2 + 28 - x, height: Math.max(...ys) + card.height / 2 + 24 - y };
}

function layered({ nodes, edges, levels }: Drawing, axis: Layout["axis"]): Layout {
  const graph = new graphlib.Graph();
  graph.setGraph(axis === "x" ? { rankdir: "LR", ranksep: 104, nodesep: 14, edgesep: 12 } : { rankdir: "TB", ranksep: 50, nodesep: 18, edgesep: 14 });
  // Numbers, because the library keys plain objects by name.
  const numbers = new Map(nodes.map((node, i) => [node.id, String(i)]));
  const ranking = edges.filter((edge) => !levels || leadsOutwards(edge, levels));
  for (const number of numbers.values()) graph.setNode(number, { ...card });
  for (const edge of ranking) graph.setEdge(numbers.get(edge.source)!, numbers.get(edge.target)!, {});
  arrange(graph);
  const centres = new Map([...numbers].map(([id, number]) => [id, { x: graph.node(number).x as number, y: graph.node(number).y as number }]));
  const points = (edge: (typeof edges)[number]): Spot[] => graph.edge(numbers.get(edge.source)!, numbers.get(edge.target)!).points;
  return { axis, centres, bends: new Map(ranking.map((edge) => [edgeKey(edge), points(edge).slice(1, -1).filter((_, i) => i % 2)])) };
}

/** Stacks each column closely, in the order that has the fewest crossings. */
function columns(drawing: Drawing): Layout {
  const { centres } = layered(drawing, "x");
  const order = (node: Drawing["nodes"][number]) => (node.kind === "more" ? Number.MAX_SAFE_INTEGER : centres.get(node.id)!.y);
  const stacked = new Map<string, Spot>();
  for (const [level, column] of Map.groupBy(drawing.nodes, (node) => drawing.levels!.get(node.id)!)) {
    const step = column.length > 7 ? rowStep : rowStep + 18;
    column.sort((a, b) => order(a) - order(b)).forEach((node, row) => stacked.set(node.id, { x: level * columnStep, y: (row - (column.length - 1) / 2) * step }));
  }
  return { axis: "x", centres: stacked, bends: new Map() };
}

function fresh(drawing: Drawing): Layout {
  if (drawing.levels) return columns(drawing);
  const scale = (layout: Layout) => Math.min(1, roomyScreen.width / bounds(layout).width, roomyScreen.height / bounds(layout).height);
  const [across, down] = [layered(drawing, "x"), layered(drawing, "y")];
  return scale(across) >= scale(down) ? across : down;
}

/** Puts each new node at the foot of its column, and moves nothing else. */
function extended(earlier: Layout, { nodes, levels }: Drawing): Layout {
  const centres = new Map(earlier.centres);
  for (const { id } of nodes.filter((node) => !centres.has(node.id))) {
    const spots = [...centres.values()];
    const x = levels ? levels.get(id)! * columnStep : spots[0].x;
    const above = spots.filter((spot) => Math.abs(spot.x - x) < card.width).map((spot) => spot.y);
    centres.set(id, { x, y: Math.max(-rowStep, ...above) + rowStep + 12 });
  }
  return { ...earlier, centres };
}

/** Keeps the earlier layout unless many nodes are new, or one has changed its column. */
export function layOut(drawing: Drawing, earlier?: Layout): Layout {
  if (!earlier) return fresh(drawing);
  const kept = drawing.nodes.filter((node) => earlier.centres.has(node.id));
  const moved = drawing.levels && kept.some(({ id }) => earlier.centres.get(id)!.x !== drawing.levels!.get(id)! * columnStep);
  const crowded = earlier.centres.size + drawing.nodes.length - kept.length > 1.5 * kept.length + 2;
  return moved || crowded ? fresh(drawing) : extended(earlier, drawing);
}
