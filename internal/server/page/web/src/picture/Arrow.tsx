import { usePage } from "../context";
import { isAsync, isFailing, trafficLabel } from "../measures";
import type { Route } from "../scene/route";
import type { Line, Scene } from "../scene/scene";
import { selectEdge } from "../state";

const tones = ["plain", "failing", "added", "removed", "degraded", "changed", "selected"];
export const changeLabels = { added: "+ added", removed: "− removed", degraded: "! degraded", changed: "~ changed" };
export const failingSign = "×";

export const toneOf = (line: Line) => line.change ?? (isFailing(line) ? "failing" : "plain");
export const dashOf = (line: Line) => (line.inferred ? "inferred" : isAsync(line) ? "async" : "");

export function ArrowHeads() {
  return (
    <defs>
      {tones.map((tone) => (
        <marker key={tone} id={`head-${tone}`} class={`tone-${tone}`} markerUnits="userSpaceOnUse" markerWidth="10" markerHeight="10" refX="1" refY="5" orient="auto">
          <path class="head" d="M0 .5L10 5L0 9.5z" />
        </marker>
      ))}
    </defs>
  );
}

interface Props {
  route: Route;
  /** Its traffic beside the busiest edge's, from 0 to 1. */
  share: number;
  scene: Scene;
  faded: boolean;
  /** The end that has room for a label. Without one, an edge that stands out gets a sign. */
  labelAt?: "start" | "end";
}

export function Arrow({ route, share, scene, faded, labelAt }: Props) {
  const { state, go } = usePage();
  const { line, path } = route;
  const tone = state.source === line.source && state.target === line.target ? "selected" : toneOf(line);
  const label = line.change ? changeLabels[line.change] : trafficLabel(line, scene.seconds);
  const name = `${line.source} → ${line.target}`;
  const width = Math.max(line.inferred ? 2.4 : 0, 1.2 + 2.8 * Math.sqrt(share)); // thin dots would vanish
  const select = () => go(selectEdge(line));
  const rightwards = route.end.x > route.start.x === (labelAt === "start");
  const sign = line.change ? label[0] : isFailing(line) && failingSign;
  return (
    <g class={`arrow tone-${tone} ${faded ? "faded" : ""}`} role="button" aria-label={name} data-change={line.change} onClick={select}>
      <title>{[name, label, line.detail].filter(Boolean).join("\n")}</title>
      <path class="reach" d={path} />
      <path class={`stroke ${dashOf(line)}`} d={path} stroke-width={width} marker-end={`url(#head-${tone})`} />
      {labelAt && (
        <text x={route[labelAt].x + (rightwards ? 6 : -1)} y={route[labelAt].y - 7} text-anchor={rightwards ? "start" : "end"}>{label}</text>
      )}
      {!labelAt && sign && (
        <g class="disc" transform={`translate(${route.sign.x} ${route.sign.y})`}><circle r="7" /><text y="4" text-anchor="middle">{sign}</text></g>
      )}
    </g>
  );
}
