import { usePage } from "../context";
import type { Affected, Node } from "../data/answers";
import { latency, percent } from "../format";
import { byteRate, callLayerOf, callsOf, doubtsOf, errorRate, healthOf, isAsync, isFailing, requestRate, requestsOf, type Seconds } from "../measures";
import { nameOf, nodeUrgency, type Line, type Scene } from "../scene/scene";
import { focusOn, openGroup, selectEdge, selectNode } from "../state";
import { Table, type Column } from "./Table";

function healthColumn<Row>(title: string, node: (row: Row) => Node): Column<Row> {
  return { title, value: (row) => healthOf(node(row)).replace("unknown", ""), alarming: (row) => nodeUrgency(node(row)) > 0 };
}

function traits(line: Line): string {
  const via = line.via?.length && `via ${line.via.join(", ")}`;
  return [line.inferred && "inferred", doubtsOf(line).length && "uncertain", isAsync(line) && "async", via].filter(Boolean).join(", ");
}

function callColumns(seconds: Seconds): Column<Line>[] {
  const p99 = (line: Line) => callsOf(line)?.latency_ms?.p99 ?? 0;
  return [
    { title: "Requests", numeric: true, value: (line) => requestsOf(callsOf(line)), text: (line) => (callsOf(line) ? requestRate(callsOf(line)!, seconds[callLayerOf(line)]) : "") },
    { title: "Errors", numeric: true, value: errorRate, alarming: isFailing, text: (line) => (callsOf(line) ? percent(errorRate(line)) : "") },
    { title: "p99", numeric: true, value: p99, text: (line) => (p99(line) ? latency(p99(line)) : "") },
  ];
}

function EdgeTable({ scene }: { scene: Scene }) {
  const { state, go } = usePage();
  const end = (title: string, which: "source" | "target"): Column<Line> => {
    const node = (line: Line) => scene.nodes.get(line[which])!;
    const value = (line: Line) => nameOf(node(line), state.group);
    return { title, value, onClick: (line) => go(node(line).kind === "group" ? openGroup(value(line)) : focusOn(line[which])) };
  };
  const columns: Column<Line>[] = [
    end("Caller", "source"),
    end("Callee", "target"),
    healthColumn("Callee's health", (line) => scene.nodes.get(line.target)!),
    ...(scene.changedNodes ? [{ title: "Change", value: (line: Line) => [line.change, line.detail].filter(Boolean).join(": ") }] : []),
    { title: "Traffic", numeric: true, value: (line) => line.network?.bytes ?? 0, text: (line) => (line.network ? byteRate(line.network.bytes, scene.seconds.network) : "") },
    ...(scene.edges.some(callsOf) ? callColumns(scene.seconds) : []),
    { title: "Edge", value: (line) => traits(line) || "details", onClick: (line) => go(selectEdge(line)) },
  ];
  return <Table rows={scene.edges} columns={columns} usualSort={scene.changedNodes ? "-Change" : "-Traffic"} filterable />;
}

function AffectedTable({ scene, affected }: { scene: Scene; affected: Affected[] }) {
  const { go } = usePage();
  const columns: Column<Affected>[] = [
    { title: "Service", value: (row) => row.id, onClick: (row) => go(selectNode(row.id)) },
    healthColumn("Health", (row) => scene.nodes.get(row.id)!),
    { title: "Owner", value: (row) => row.owners.join(", ") },
    { title: "Tier", value: (row) => row.tiers.join(", ") },
    { title: "Distance", numeric: true, value: (row) => row.distance },
    { title: "Effect", value: (row) => (row.possible ? "possible" : "certain") + (row.async ? ", async" : "") },
    { title: "Example path", value: (row) => row.path.join(" → ") },
  ];
  return <Table rows={affected} columns={columns} usualSort="Distance" filterable />;
}

export function SceneTable({ scene }: { scene: Scene }) {
  return scene.affected ? <AffectedTable scene={scene} affected={scene.affected} /> : <EdgeTable scene={scene} />;
}
