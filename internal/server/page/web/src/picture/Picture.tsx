import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { usePage } from "../context";
import { count } from "../format";
import { edgeKey, weight } from "../measures";
import { bounds, layOut, type Layout } from "../scene/layout";
import { route } from "../scene/route";
import type { Line, Scene } from "../scene/scene";
import { leadsOutwards, trim, type Drawing } from "../scene/trim";
import { Arrow, ArrowHeads } from "./Arrow";
import { Card } from "./Card";
import { save } from "./export";
import { Legend } from "./Legend";
import { useViewport } from "./viewport";

/** Chooses and places what is drawn, holding on to the last picture of the same view. */
function useDrawing(scene: Scene, more: boolean) {
  const last = useRef<{ key: string; layout: Layout; drawn: Set<string> }>(undefined);
  return useMemo(() => {
    const earlier = last.current?.key === scene.key ? last.current : undefined;
    const drawing = trim(scene, more, (key) => earlier?.drawn.has(key) ?? false);
    const layout = layOut(drawing, earlier?.layout);
    last.current = { key: scene.key, layout, drawn: new Set([...drawing.nodes.map((node) => node.id), ...drawing.edges.map(edgeKey)]) };
    return { drawing, routes: route(drawing.edges, layout, scene.focus), layout, box: bounds(layout) };
  }, [scene]);
}

/** Only the edges of the focus have room for a label that no other edge crosses. */
function labelEnd(line: Line, { levels }: Drawing) {
  if (!levels || !leadsOutwards(line, levels)) return undefined;
  if (levels.get(line.target) === 0) return "start";
  return levels.get(line.source) === 0 ? "end" : undefined;
}

function LeftOut({ nodes, edges }: Drawing["leftOut"]) {
  const { state, go } = usePage();
  if (!nodes && !edges) return null;
  return (
    <p class="left-out">
      Not drawn: {[nodes && count(nodes, "node"), edges && count(edges, "edge")].filter(Boolean).join(" and ")}. The unwell and the busiest come first.
      <button class="link" onClick={() => go({ more: !state.more })}>{state.more ? "Draw fewer" : "Draw more"}</button>
      <button class="link" onClick={() => go({ table: true })}>List all</button>
    </p>
  );
}

export function Picture({ scene }: { scene: Scene }) {
  const { state } = usePage();
  const { drawing, routes, layout, box } = useDrawing(scene, state.more);
  const viewport = useViewport(box, scene.key);
  const [pointed, point] = useState("");
  useEffect(() => point(""), [scene.key]); // a card that is removed reports no leaving
  const touched = new Set(drawing.edges.filter((edge) => edge.source === pointed || edge.target === pointed));
  const near = new Set([...touched].flatMap((edge) => [edge.source, edge.target]));
  const busiest = Math.max(1, ...drawing.edges.map(weight));
  return (
    <div class="picture">
      <LeftOut {...drawing.leftOut} />
      <svg class="canvas" ref={viewport.ref} tabindex={0} role="group" aria-label={`Map: ${scene.title}`} {...viewport.handlers}>
        <ArrowHeads />
        <g class="world" transform={viewport.transform}>
          {routes.map((one) => (
            <Arrow
              key={edgeKey(one.line)} route={one} share={weight(one.line) / busiest} scene={scene}
              faded={touched.size > 0 && !touched.has(one.line)} labelAt={labelEnd(one.line, drawing)}
            />
          ))}
          {drawing.nodes.map((node) => (
            <Card
              key={node.id} node={node} at={layout.centres.get(node.id)!} focused={node.id === scene.focus}
              faded={near.size > 0 && !near.has(node.id)} onPoint={point}
            />
          ))}
        </g>
      </svg>
      <div class="picture-foot">
        <Legend scene={scene} />
        <div class="segments">
          <button aria-label="Zoom out" onClick={() => viewport.zoom(0.8)}>−</button>
          <button aria-label="Zoom in" onClick={() => viewport.zoom(1.25)}>+</button>
          <button onClick={viewport.reset}>Fit</button>
          <button onClick={() => save(viewport.ref.current!, box, "png")}>PNG</button>
          <button onClick={() => save(viewport.ref.current!, box, "svg")}>SVG</button>
        </div>
      </div>
    </div>
  );
}
