import { useAnswer, usePage } from "../context";
import { count, percent, stamp, unix, words } from "../format";
import { healthOf, values } from "../measures";
import { HealthMark } from "../picture/marks";
import type { Scene } from "../scene/scene";
import { focusOn } from "../state";
import { FiringAlerts } from "./alerts";
import { Charts, chartScope } from "./Chart";
import { changeText, Endpoints, Facts, Links, List, NodeRow } from "./parts";

function UnwellDependencies({ id }: { id: string }) {
  const { source, scope, tick } = usePage();
  // This walks to any depth, so it is repeated only once a minute.
  const { data, error } = useAnswer(() => source.unhealthy?.(scope, id), [scope], Math.floor(tick / 60));
  if (error) return <p class="bad">Its dependencies could not be checked: {error.message}</p>;
  return <List title="Unwell dependencies, likely cause first" items={data?.unhealthy ?? []} limit={5}>{(node) => <NodeRow node={node} />}</List>;
}

export function ServicePanel({ id, scene }: { id: string; scene: Scene }) {
  const { source, scope, go, tick, now } = usePage();
  const { data: service, error } = useAnswer(() => source.service(scope, id), [scope], tick);
  const traffic = useAnswer(() => source.traffic?.(chartScope(scope), id), [scope], tick).data;
  const node = (scene.affected ? undefined : scene.nodes.get(id)) ?? service?.node;
  if (!node) return <><h2>{id}</h2><p class="bad">{error?.message}</p></>;
  const health = healthOf(node);
  const properties = Object.keys(node.properties).map((name): [string, string] => [name, values(node, name).join(", ")]);
  const focused = id === scene.focus;
  return (
    <>
      <h2>{id}</h2>
      <p class="actions">
        {health !== "unknown" && <span class={`badge ${health}`}><HealthMark health={health} />{health}</span>}
        <span class="badge">{words(node.kind)}</span>
        {values(node, "owner").map((owner) => <span key={owner} class="badge">owner: {owner}</span>)}
      </p>
      {error && <p class="bad">{error.message}</p>}
      <p class="muted">
        {service && `${count(service.callers, "caller")} · ${count(service.dependencies, "dependency", "dependencies")}`}
        {node.call_health && ` · ${percent(node.call_health.error_rate)} of calls to it fail`}
      </p>
      <p class="actions">
        {!focused && <button class="primary" onClick={() => go(focusOn(id))}>Focus</button>}
        {!focused && <button onClick={() => go({ ...focusOn(id), view: "blast" })}>Its blast radius</button>}
        <Links status={scene.status} values={{ service: id, ...Object.fromEntries(properties.map(([name, value]) => [`property.${name}`, value])) }} />
      </p>
      <FiringAlerts about={(alert) => alert.source === id || alert.target === id} />
      {focused && <UnwellDependencies id={id} />}
      {traffic && <Charts series={{ in: traffic.in, out: traffic.out }} status={traffic} now={now} />}
      {focused && <Endpoints edges={scene.edges.filter((edge) => edge.target === id && edge.change !== "removed")} />}
      <Facts title="Properties" facts={[...properties, ["called on", service?.ports?.join(", ")], ["aliases", service?.aliases?.join(", ")]]} />
      <List title="Changes of properties (UTC)" items={service?.history?.slice(1).toReversed() ?? []} limit={5}>
        {(change) => <><small class="term">{stamp(unix(change.time))}</small><span class="value">{changeText(change)}</span></>}
      </List>
    </>
  );
}
