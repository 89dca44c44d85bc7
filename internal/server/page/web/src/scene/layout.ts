import { graphlib, layout as arrange } from "@dagrejs/dagre";
import type { Edge } from "../data/answers";
import { walk } from "../data/walk";
import { edgeKey, weight } from "../measures";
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
/** The straight stretch for a label, on each edge of the focus. */
export const labelRoom = 76;
const columnAt = (level: number) => level * (card.width + 84) + Math.sign(level) * labelRoom;
const rowStep = card.height + 12;
const roomyScreen = { width: 1040, height: 600 };

export function bounds({ centres, bends }: Layout): Box {
  const spots = [...centres.values(), ...[...bends.values()].flat()];
  const [xs, ys] = [spots.map((spot) => spot.x), spots.map((spot) => spot.y)];
  const [x, y] = [Math.min(...xs) - card.width / 2 - 28, Math.min(...ys) - card.height / 2 - 24];
  return { x, y, width: Math.max(...xs) + card.width / 2 + 28 - x, height: Math.max(...ys) + card.height / 2 + 24 - y };
}

/** Turns round the lightest edges of each cycle, so that the main traffic flows one way. */
function withoutCycles(edges: Edge[]): Map<Edge, Edge> {
  const turned = new Map<Edge, Edge>();
  for (const edge of edges.toSorted((a, b) => weight(b) - weight(a))) {
    const closesCycle = walk([...turned.values()], edge.target, "dependencies").reached.has(edge.source);
    turned.set(edge, closesCycle ? { source: edge.target, target: edge.source } : edge);
  }
  return turned;
}

function layered({ nodes, edges, levels }: Drawing, axis: Layout["axis"]): Layout {
  const graph = new graphlib.Graph({ multigraph: true });
  graph.setGraph(axis === "x" ? { rankdir: "LR", ranksep: 104, nodesep: 18, edgesep: 12 } : { rankdir: "TB", ranksep: 52, nodesep: 28, edgesep: 18 });
  // Numbers, because the library keys plain objects by name.
  const numbers = new Map(nodes.map((node, i) => [node.id, String(i)]));
  const ranking = [...withoutCycles(edges.filter((edge) => !levels || leadsOutwards(edge, levels)))];
  const named = ranking.map(([, { source, target }], i) => ({ v: numbers.get(source)!, w: numbers.get(target)!, name: String(i) }));
  for (const number of numbers.values()) graph.setNode(number, { ...card });
  for (const edge of named) graph.setEdge(edge, {});
  arrange(graph);
  const centres = new Map([...numbers].map(([id, number]) => [id, { x: graph.node(number).x as number, y: graph.node(number).y as number }]));
  const bends = ranking.map(([edge, turned], i): [string, Spot[]] => {
    // Every other point lies between two ranks.
    const onRanks = (graph.edge(named[i]).points as Spot[]).slice(1, -1).filter((_, j) => j % 2);
    return [edgeKey(edge), edge === turned ? onRanks : onRanks.reverse()];
  });
  return { axis, centres, bends: new Map(bends) };
}

/** Stacks each column closely, in the order that has the fewest crossings. */
function columns(drawing: Drawing): Layout {
  const { centres } = layered(drawing, "x");
  const order = (node: Drawing["nodes"][number]) => (node.kind === "more" ? Number.MAX_SAFE_INTEGER : centres.get(node.id)!.y);
  const stacked = new Map<string, Spot>();
  const byLevel = Map.groupBy(drawing.nodes, (node) => drawing.levels!.get(node.id)!);
  const height = Math.max(3, byLevel.size) * 160; // a wider picture is drawn smaller, and so has more room
  for (const [level, column] of byLevel) {
    const step = Math.max(rowStep, Math.min(rowStep + 26, height / column.length));
    column.sort((a, b) => order(a) - order(b)).forEach((node, row) => stacked.set(node.id, { x: columnAt(level), y: (row - (column.length - 1) / 2) * step }));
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
    const x = levels ? columnAt(levels.get(id)!) : spots[0].x;
    const above = spots.filter((spot) => Math.abs(spot.x - x) < card.width).map((spot) => spot.y);
    centres.set(id, { x, y: Math.max(-rowStep, ...above) + rowStep + 12 });
  }
  return { ...earlier, centres };
}

/** Keeps the earlier layout unless many nodes are new, or one has changed its column. */
export function layOut(drawing: Drawing, earlier?: Layout): Layout {
  if (!earlier) return fresh(drawing);
  const kept = drawing.nodes.filter((node) => earlier.centres.has(node.id));
  const moved = drawing.levels && kept.some(({ id }) => earlier.centres.get(id)!.x !== columnAt(drawing.levels!.get(id)!));
  const crowded = earlier.centres.size + drawing.nodes.length - kept.length > 1.5 * kept.length + 2;
  return moved || crowded ? fresh(drawing) : extended(earlier, drawing);
}
