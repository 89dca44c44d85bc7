import { useAnswer, usePage } from "../context";
import type { Node } from "../data/answers";
import { count, period, unix } from "../format";
import { alsoUnhealthy, errorRate, isFailing, trafficLabel } from "../measures";
import { byId, nameOf, nodeUrgency, type Scene } from "../scene/scene";
import { selectEdge } from "../state";
import { FiringAlerts } from "./alerts";
import { List, NodeRow } from "./parts";

const worstFirst = (a: Node, b: Node) => nodeUrgency(b) - nodeUrgency(a) || a.id.localeCompare(b.id, "en", { numeric: true });

export function OverviewPanel({ scene }: { scene: Scene }) {
  const { source, scope, state, go, tick } = usePage();
  const found = useAnswer(() => Promise.all(["unhealthy", "degraded", ...alsoUnhealthy].map((health) => source.search(scope, `health=${health}`))), [scope], tick).data ?? [];
  const nodes = [...scene.nodes.values()].sort(worstFirst);
  const groups = nodes.filter((node) => node.kind === "group");
  const services = nodes.filter((node) => (state.open ? node.group : node.kind !== "group"));
  const unwell = [...byId([...found.flatMap((answer) => answer.matches), ...(scene.unwell ?? []), ...services]).values()].filter(nodeUrgency).sort(worstFirst);
  const unlisted = found.some((answer) => answer.total > answer.matches.length);
  const total = services.length + (state.open ? 0 : groups.reduce((sum, group) => sum + (group.members ?? 0), 0));
  const name = (id: string) => nameOf(scene.nodes.get(id)!, state.group);
  return (
    <>
      <h2>{scene.title}</h2>
      <p class="muted">{count(total, "service")}{unix(scene.status.from) > 0 && ` · ${period(unix(scene.status.from), unix(scene.status.to))}`}</p>
      <FiringAlerts />
      <List title="Needs attention" items={unwell} limit={30}>{(node) => <NodeRow node={node} />}</List>
      {unlisted && <p class="muted">More are unwell; group by health to see them all.</p>}
      {scene.healthNote && <p class="muted">{scene.healthNote}</p>}
      <List title="Failing calls" items={scene.edges.filter(isFailing).sort((a, b) => errorRate(b) - errorRate(a))} limit={6}>
        {(line) => <><button class="link" onClick={() => go(selectEdge(line))}>{name(line.source)} → {name(line.target)}</button><small class="end bad">{trafficLabel(line, scene.seconds)}</small></>}
      </List>
      {!state.open && <List title={`By ${state.group}`} items={groups} limit={300}>{(node) => <NodeRow node={node} />}</List>}
      <List title="Services" items={services} limit={300}>{(node) => <NodeRow node={node} />}</List>
      {total > 0 && <p class="muted hint">Click a group to open it, and a service or an edge for its details. Double-click a service to focus on it.</p>}
    </>
  );
}
