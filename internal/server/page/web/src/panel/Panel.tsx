import { usePage } from "../context";
import { edgeKey } from "../measures";
import type { Scene } from "../scene/scene";
import { nothingSelected } from "../state";
import { BlastPanel } from "./BlastPanel";
import { ChangesPanel } from "./ChangesPanel";
import { EdgePanel } from "./EdgePanel";
import { OverviewPanel } from "./OverviewPanel";
import { ServicePanel } from "./ServicePanel";

export function Panel({ scene }: { scene: Scene }) {
  const { state, go } = usePage();
  const close = <button class="close" aria-label="Close the details" onClick={() => go(nothingSelected)}>×</button>;
  if (state.source) return <>{close}<EdgePanel key={edgeKey(state)} scene={scene} /></>;
  if (state.node) return <>{close}<ServicePanel key={state.node} id={state.node} scene={scene} /></>;
  if (scene.affected) return <BlastPanel scene={scene} affected={scene.affected} />;
  if (scene.changedNodes) return <ChangesPanel scene={scene} />;
  return scene.focus ? <ServicePanel key={scene.focus} id={scene.focus} scene={scene} /> : <OverviewPanel scene={scene} />;
}
