import { useEffect } from "preact/hooks";
import { useAnswer, usePage } from "../context";
import { period, unix } from "../format";
import { Panel } from "../panel/Panel";
import { Picture } from "../picture/Picture";
import { useHealth } from "../scene/health";
import { loadScene } from "../scene/load";
import type { Scene } from "../scene/scene";
import { Failure, Notice } from "./parts";
import { SceneTable } from "./SceneTable";
import { Timeline } from "./Timeline";
import { Toolbar } from "./Toolbar";

function Empty({ scene }: { scene: Scene }) {
  const { extent, state, go } = usePage();
  if (scene.changedNodes) return <Notice title="No edge changed"><p>The two ranges have the same edges, with similar traffic.</p></Notice>;
  const [from, to] = extent ? [unix(extent.from), unix(extent.to)] : [0, 0];
  if (extent && !(from < to)) {
    return <Notice title="No data yet"><p>Send flow logs, metrics or traces with <code>svcmap ingest FILE</code>. The map appears here by itself.</p></Notice>;
  }
  return (
    <Notice title="No traffic here">
      {extent && <p>The server has data for {period(from, to)}.</p>}
      <p class="actions">
        {extent && <button class="primary" onClick={() => go({ to })}>Go to the latest data</button>}
        {state.layers && <button onClick={() => go({ layers: "" })}>Show all layers</button>}
      </p>
    </Notice>
  );
}

function Content({ scene }: { scene: Scene }) {
  const { state } = usePage();
  const warnings = scene.focus && !scene.edges.length && !scene.affected ? [`${scene.focus} has no calls in this range.`, ...scene.warnings] : scene.warnings;
  if (!scene.nodes.size && !scene.changedNodes) return <Empty scene={scene} />;
  return (
    <>
      {warnings.map((warning) => <p key={warning} class="warning">{warning}</p>)}
      {!scene.nodes.size ? <Empty scene={scene} /> : state.table ? <SceneTable scene={scene} /> : <Picture scene={scene} />}
    </>
  );
}

export function MapView() {
  const page = usePage();
  const { view, focus, depth, group, open, more, before } = page.state;
  const { data, error, loading } = useAnswer(() => loadScene(page), [page.scope, view, focus, depth, group, open, more, before], page.tick);
  const scene = useHealth(data);
  useEffect(() => void (document.title = scene ? `${scene.title} · svcmap` : "svcmap"), [scene?.title]);
  return (
    <main>
      <section class="stage" aria-busy={loading}>
        <Toolbar />
        {error && scene && <p class="warning" role="alert">Not refreshed: {error.message}</p>}
        {scene ? <Content scene={scene} /> : error ? <Failure error={error} go={page.go} /> : <Notice title="Loading…">{null}</Notice>}
        {page.extent && <Timeline scene={scene} />}
      </section>
      {(scene || !error) && <aside aria-label="Details">{scene && <Panel scene={scene} />}</aside>}
    </main>
  );
}
