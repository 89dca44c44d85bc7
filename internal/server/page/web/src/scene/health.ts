import { useMemo } from "preact/hooks";
import { useAnswer, usePage } from "../context";
import type { Graph, Node } from "../data/answers";
import { groupOf } from "../data/group";
import { whole } from "../format";
import { callsOf, healthOf } from "../measures";
import { byId, isCut, nameOf, nodeUrgency, type Scene } from "./scene";

/** A group comes counted by its members' property. This moves those of which their calls say worse. */
function recount(group: Node, members: Node[]): Node {
  const counts = new Map(Object.entries(group.health ?? {}));
  const add = (health: string, n: number) => counts.set(health, (counts.get(health) ?? 0) + n);
  for (const member of members.filter((one) => healthOf(one) !== healthOf({ ...one, call_health: undefined }))) {
    add(groupOf(member, "health"), -1);
    add(healthOf(member), 1);
  }
  return { ...group, health: Object.fromEntries([...counts].filter(([, n]) => n > 0)) };
}

function withHealth(scene: Scene, services: Graph, property: string): Scene {
  const known = byId(services.nodes);
  const members = Map.groupBy(services.nodes, (node) => groupOf(node, property));
  const judge = (node: Node) =>
    node.kind === "group" ? recount(node, members.get(nameOf(node, property)) ?? []) : { ...node, ...known.get(node.id) };
  return {
    ...scene,
    nodes: byId([...scene.nodes.values()].map(judge)),
    unwell: services.nodes.filter(nodeUrgency),
    healthNote: isCut(services) ? `Failed calls are judged only for the services on the busiest ${whole(services.edges.length)} edges.` : undefined,
  };
}

/** Physical hops hide most calls, so they do not tell whether there are any. */
const lacksHealth = (scene: Scene, hops: boolean) =>
  Boolean(scene.affected) || ((hops || scene.edges.some(callsOf)) && [...scene.nodes.values()].some((node) => node.kind === "group"));

/** Adds the health that groups and blast radii come without. It takes the whole map, so the picture does not wait, and it is repeated once a minute. */
export function useHealth(scene?: Scene): Scene | undefined {
  const { source, scope, state, tick } = usePage();
  const wanted = scene !== undefined && lacksHealth(scene, scope.hops);
  const { data, error, loading } = useAnswer(() => (wanted ? source.services(scope) : undefined), [scope, wanted], Math.floor(tick / 60));
  return useMemo(() => {
    if (!wanted || loading) return scene;
    const judged = data ? withHealth(scene, data, state.group) : scene;
    return error ? { ...judged, healthNote: `Failed calls could not be checked: ${error.message}` } : judged;
  }, [scene, data, error, loading]);
}
