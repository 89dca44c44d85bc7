import { usePage } from "../context";
import type { Affected } from "../data/answers";
import { count, period, unix, whole } from "../format";
import type { Scene } from "../scene/scene";
import { pinnedLink } from "../views/Header";
import { CopyButton } from "../views/parts";
import { Facts, List } from "./parts";

const teamsInMessage = 25;
const namesInTeam = 5;

function tally(affected: Affected[], keys: (one: Affected) => string[], none: string): [string, Affected[]][] {
  const pairs = affected.flatMap((one) => (keys(one).length ? keys(one) : [none]).map((key) => ({ key, one })));
  return [...Map.groupBy(pairs, (pair) => pair.key)].map(([key, same]) => [key, same.map((pair) => pair.one)]);
}

function names(members: Affected[]): string {
  const named = members.slice(0, namesInTeam).map((one) => one.id + (one.possible ? " (possibly)" : one.async ? " (async)" : ""));
  return named.join(", ") + (members.length > namesInTeam ? ` and ${whole(members.length - namesInTeam)} more` : "");
}

export function BlastPanel({ scene, affected }: { scene: Scene; affected: Affected[] }) {
  const page = usePage();
  const teams = tally(affected.toSorted((a, b) => a.distance - b.distance), (one) => one.owners, "no owner");
  const tiers = tally(affected, (one) => one.tiers, "none").sort(([a], [b]) => a.localeCompare(b));
  const possible = affected.filter((one) => one.possible).length;
  const summary = `If ${scene.focus} fails, it affects ${count(affected.length, "service")}${possible ? ` (${whole(possible)} only possibly)` : ""}.`;
  const lines = [
    summary,
    ...teams.slice(0, teamsInMessage).map(([team, members]) => `• ${team}: ${names(members)}`),
    ...(teams.length > teamsInMessage ? [`• and ${count(teams.length - teamsInMessage, "more team")}`] : []),
    ...scene.warnings,
    ...(unix(scene.status.from) > 0 ? [`From calls seen ${period(unix(scene.status.from), unix(scene.status.to))}.`] : []),
    ...(page.extent ? [pinnedLink(page, unix(scene.status.to))] : []),
  ];
  return (
    <>
      <h2>{scene.title}</h2>
      <p>{summary}</p>
      <p class="actions"><CopyButton primary label="Copy for chat" text={() => lines.join("\n")} /></p>
      {scene.healthNote && <p class="muted">{scene.healthNote}</p>}
      <List title="Teams to tell, nearest first" items={teams} limit={teamsInMessage}>
        {([team, members]) => <><b class="term">{team}</b><span class="value">{names(members)}</span></>}
      </List>
      <Facts title="By tier" facts={tiers.map(([tier, members]) => [tier, count(members.length, "service")])} />
      <h3>Message</h3>
      <textarea aria-label="Message for chat" readOnly rows={9} value={lines.join("\n")} />
    </>
  );
}
