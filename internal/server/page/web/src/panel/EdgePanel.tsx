import { useAnswer, usePage } from "../context";
import type { Calls } from "../data/answers";
import { lengthOf } from "../data/source";
import { latency, percent } from "../format";
import { byteRate, doubtsOf, edgeKey, isAsync, layerTitles, requestRate } from "../measures";
import { changeLabels } from "../picture/Arrow";
import type { Line, Scene } from "../scene/scene";
import { FiringAlerts } from "./alerts";
import { Charts, chartScope } from "./Chart";
import { LatencyChart } from "./Latency";
import { Endpoints, Facts, Links, List, NodeRow } from "./parts";

function callsText(calls: Calls | undefined, seconds: number) {
  if (!calls) return undefined;
  const times = calls.latency_ms ? `\np50 ${latency(calls.latency_ms.p50)} · p99 ${latency(calls.latency_ms.p99)}` : "";
  return `${requestRate(calls, seconds)} · ${percent(calls.errors / (calls.requests || 1))} errors${times}`;
}

function Measured({ line, scene }: { line: Line; scene: Scene }) {
  const failed = line.trace?.failed_traces ?? [];
  return (
    <>
      <Facts title={line.change === "removed" ? "Seen in the earlier range by" : "Seen by"} facts={[
        [layerTitles.network, line.network && byteRate(line.network.bytes, scene.seconds.network)],
        [layerTitles.ipc, callsText(line.ipc, scene.seconds.ipc)],
        [layerTitles.trace, callsText(line.trace, scene.seconds.trace)],
        ["Ports", line.ports?.join(", ")],
        ["Via", line.via?.join(", ")],
        ["Confidence", line.confidence ? percent(line.confidence) : undefined],
      ]} />
      <List title="Uncertain" items={doubtsOf(line)}>
        {(doubt) => <span><b>{doubt.about}</b>: {doubt.text}</span>}
      </List>
      <Endpoints edges={[line]} />
      <List title="Example traces" items={[...new Set([...failed, ...(line.trace?.example_traces ?? [])])]} limit={3}>
        {(id) => <><code class={failed.includes(id) ? "bad" : ""}>{id}{failed.includes(id) && " failed"}</code><Links status={scene.status} subject="trace_id" values={{ trace_id: id }} /></>}
      </List>
    </>
  );
}

export function EdgePanel({ scene }: { scene: Scene }) {
  const { source, scope, state, tick, now } = usePage();
  const line = scene.edges.find((edge) => edgeKey(edge) === edgeKey(state));
  const ends = [state.source, state.target].flatMap((id) => scene.nodes.get(id) ?? []);
  const ofGroups = ends.some((node) => node.kind === "group");
  const removed = line?.change === "removed";
  const seen = removed ? { ...scope, to: state.before, range: lengthOf(scope) } : scope;
  const why = useAnswer(() => (ofGroups ? undefined : source.explain?.(seen, state.source, state.target)), [seen], tick);
  const history = useAnswer(() => (ofGroups ? undefined : source.history?.(chartScope(scope), state.source, state.target)), [scope], tick).data;
  return (
    <>
      <h2>{state.source} → {state.target}</h2>
      <p class="actions">
        {line?.change && <span class={`badge tone-${line.change}`}>{changeLabels[line.change]} {line.detail}</span>}
        {line?.inferred && !scene.affected && <span class="badge">inferred</span>}
        {line && doubtsOf(line).length > 0 && <span class="badge">uncertain</span>}
        {line && isAsync(line) && !scene.affected && <span class="badge">asynchronous</span>}
        {!ofGroups && <Links status={scene.status} values={{ source: state.source, target: state.target }} />}
      </p>
      <FiringAlerts about={(alert) => alert.source === state.source && alert.target === state.target} />
      <List title="Ends" items={ends}>{(node) => <NodeRow node={node} />}</List>
      {line ? <Measured line={line} scene={scene} /> : <p class="muted">This edge is not in the view at this time.</p>}
      {history && <Charts series={{ edge: history.points }} status={history} now={now} />}
      {history && <LatencyChart history={history} now={now} />}
      <List title={removed ? "Why this edge existed" : "Why this edge exists"} items={why.error ? [why.error.message] : (why.data?.summary ?? [])}>{(sentence) => <span>{sentence}</span>}</List>
    </>
  );
}
