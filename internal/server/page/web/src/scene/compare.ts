import type { Diff } from "../data/answers";
import { percent, short } from "../format";
import { edgeKey, errorRate, severity } from "../measures";
import { byId, type Line, type Scene } from "./scene";

function changedLine({ changes, ratio, before, after }: Diff["changed"][number]): Line {
  if (changes.includes("errors")) {
    const change = errorRate(after) > errorRate(before) ? "degraded" : "changed";
    return { ...after, change, detail: `errors ${percent(errorRate(before))} → ${percent(errorRate(after))}` };
  }
  return { ...after, change: "changed", detail: changes.map((name) => (name === "traffic" ? `traffic ×${short(ratio)}` : name)).join(", ") };
}

function worsenedNodes(diff: Diff): Set<string> {
  const worst = (said: string[] | null) => Math.max(0, ...(said ?? []).map(severity));
  const worsened = diff.changed_nodes.filter((node) => node.changes.some((c) => c.name === "health" && worst(c.after) > worst(c.before)));
  return new Set(worsened.map((node) => node.id));
}

/** Marks the changes around a focus. Without one, the scene becomes the changes alone. */
export function compare(scene: Scene, diff: Diff): Scene {
  const removed = diff.removed.map((edge): Line => ({ ...edge, change: "removed" }));
  const changes = [...diff.added.map((edge): Line => ({ ...edge, change: "added" })), ...diff.changed.map(changedLine), ...removed];
  const warnings = [
    ...scene.warnings,
    ...(diff.inconclusive ? ["The comparison is inconclusive: one of the ranges has gaps or no data."] : []),
    ...(diff.notes ?? []),
    ...(diff.next_page_token ? ["There are more changes than were loaded."] : []),
  ];
  if (!scene.focus) return { ...scene, title: "Changes", warnings, nodes: byId(diff.nodes), edges: changes, changedNodes: diff.changed_nodes };

  const changed = new Map(changes.map((line) => [edgeKey(line), line]));
  const worsened = worsenedNodes(diff);
  const mark = (line: Line): Line =>
    changed.get(edgeKey(line)) ?? (worsened.has(line.target) ? { ...line, change: "degraded", detail: "the callee's health fell" } : line);
  const gone = removed.filter(({ source, target }) => source === scene.focus || target === scene.focus || (scene.nodes.has(source) && scene.nodes.has(target)));
  const ends = new Set(gone.flatMap((line) => [line.source, line.target]));
  const nodes = byId([...diff.nodes.filter((node) => ends.has(node.id)), ...scene.nodes.values()]);
  return { ...scene, warnings, nodes, edges: [...scene.edges.map(mark), ...gone], changedNodes: diff.changed_nodes.filter((node) => nodes.has(node.id)) };
}
