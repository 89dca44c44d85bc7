import { edgeKey } from "../measures";
import { card, labelRoom, type Layout, type Spot } from "./layout";
import type { Line } from "./scene";

export interface Route { line: Line; path: string; start: Spot; end: Spot; sign: Spot }

/** Where an edge meets a card, and the point that it heads for. */
interface Port { node: string; side: number; at: Spot; towards: Spot }

const arrowLength = 9;

/** A point past the middle of a cubic curve, since curves tend to cross in their middles. */
function pastMiddle(controls: Spot[]): Spot {
  const t = 0.65;
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  const along = (axis: keyof Spot) => controls.reduce((sum, spot, i) => sum + spot[axis] * weights[i], 0);
  return { x: along("x"), y: along("y") };
}

/** Draws each edge as a curve through its bends. The edges on one side of a card are spread out, so that they do not cross there. */
export function route(lines: Line[], { axis, centres, bends }: Layout, focus: string): Route[] {
  const across = axis === "x" ? "y" : "x";
  const [length, breadth] = axis === "x" ? [card.width, card.height] : [card.height, card.width];
  const shift = (spot: Spot, by: number) => ({ ...spot, [axis]: spot[axis] + by });
  const text = (spot: Spot) => `${spot.x.toFixed(1)},${spot.y.toFixed(1)}`;

  const plans = lines.map((line) => {
    const [from, to] = [centres.get(line.source)!, centres.get(line.target)!];
    const heading = Math.sign(to[axis] - from[axis]);
    const outwards = from[axis] < 0 ? -1 : 1;
    const [exit, entry] = heading ? [heading, -heading] : [outwards, outwards];
    const passes = (bends.get(edgeKey(line)) ?? []).flatMap((bend) => [shift(bend, (-heading * length) / 2), shift(bend, (heading * length) / 2)]);
    const start: Port = { node: line.source, side: exit, at: shift(from, (exit * length) / 2), towards: passes[0] ?? to };
    const end: Port = { node: line.target, side: entry, at: shift(to, entry * (length / 2 + arrowLength)), towards: passes.at(-1) ?? from };
    return { line, start, end, passes, heading };
  });

  for (const ports of Map.groupBy(plans.toSorted((a, b) => b.heading - a.heading).flatMap((plan) => [plan.start, plan.end]), (port) => `${port.side} ${port.node}`).values()) {
    const gap = Math.min(axis === "x" ? 11 : 22, (breadth - 8) / ports.length);
    ports.sort((a, b) => a.towards[across] - b.towards[across]).forEach((port, i) => (port.at[across] += (i - (ports.length - 1) / 2) * gap));
  }

  return plans.map(({ line, start, end, passes, heading }) => {
    const lead = line.target === focus && heading > 0 ? [shift(start.at, labelRoom)] : [];
    const tail = line.source === focus && heading > 0 ? [shift(end.at, -labelRoom)] : [];
    const spots = [start.at, ...lead, ...passes, ...tail, end.at];
    const curves = spots.slice(1).map((to, i) => {
      const pull = heading ? (to[axis] - spots[i][axis]) / 2 : start.side * 44;
      return [spots[i], shift(spots[i], pull), shift(to, heading ? -pull : pull), to];
    });
    const path = `M${text(start.at)}${curves.map((curve) => `C${curve.slice(1).map(text).join(" ")}`).join("")}`;
    return { line, path, start: start.at, end: end.at, sign: pastMiddle(curves.at(-1)!) };
  });
}
