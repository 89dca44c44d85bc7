import { usePage } from "../context";
import { lengthOf } from "../data/source";
import { period, unix } from "../format";
import { trafficLabel } from "../measures";
import { changeLabels } from "../picture/Arrow";
import type { Change, Scene } from "../scene/scene";
import { focusOn, selectEdge } from "../state";
import { MarkerList } from "../views/markers";
import { changeText, List } from "./parts";

const titles: Record<Change, string> = { added: "Added edges", degraded: "Degraded edges", removed: "Removed edges", changed: "Other changed edges" };

export function ChangesPanel({ scene }: { scene: Scene }) {
  const { state, go } = usePage();
  return (
    <>
      <h2>What changed{scene.focus && ` around ${scene.focus}`}</h2>
      <p class="muted">
        From {period(state.before - lengthOf(state), state.before)}<br />to {period(unix(scene.status.from), unix(scene.status.to))}
      </p>
      <MarkerList from={state.before - lengthOf(state)} to={unix(scene.status.to)} scene={scene} />
      {!scene.edges.some((line) => line.change) && <p>No edge changed.</p>}
      {(Object.keys(titles) as Change[]).map((change) => (
        <List key={change} title={titles[change]} items={scene.edges.filter((line) => line.change === change)}>
          {(line) => (
            <>
              <b class={`sign tone-${change}`}>{changeLabels[change][0]}</b>
              <span>
                <button class="link" onClick={() => go(selectEdge(line))}>{line.source} → {line.target}</button><br />
                <small>{line.detail ?? (change === "added" && trafficLabel(line, scene.seconds))}</small>
              </span>
            </>
          )}
        </List>
      ))}
      <List title="Changed properties" items={scene.changedNodes ?? []}>
        {(change) => <span><button class="link" onClick={() => go(focusOn(change.id))}>{change.id}</button><br /><small>{changeText(change)}</small></span>}
      </List>
    </>
  );
}
