import type { ComponentChildren } from "preact";
import { usePage } from "../context";
import type { Edge, Node, NodeChange, Status } from "../data/answers";
import { iso, percent, short, unix, whole } from "../format";
import { healthOf } from "../measures";
import { subtitle } from "../picture/Card";
import { HealthMark } from "../picture/marks";
import { nameOf } from "../scene/scene";
import { focusOn, openGroup } from "../state";

/** A titled list that is absent when empty, and says how much of it is left out. */
export function List<T>({ title, items, limit = 12, children }: { title: string; items: T[]; limit?: number; children(item: T): ComponentChildren }) {
  if (!items.length) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <ul class="rows">
        {items.slice(0, limit).map((item, i) => <li key={i}>{children(item)}</li>)}
        {items.length > limit && <li><small>and {whole(items.length - limit)} more</small></li>}
      </ul>
    </section>
  );
}

export function Facts({ title, facts }: { title: string; facts: [string, string | undefined][] }) {
  return <List title={title} items={facts.filter(([, value]) => value)} limit={60}>{([name, value]) => <><small class="term">{name}</small><span class="value">{value}</span></>}</List>;
}

export function NodeRow({ node }: { node: Node }) {
  const { state, go } = usePage();
  const name = nameOf(node, state.group);
  return (
    <>
      <HealthMark health={healthOf(node)} />
      <button class="link" onClick={() => go(node.kind === "group" ? openGroup(name) : focusOn(node.id))}>{name}</button>
      <small class="end">{subtitle(node)}</small>
    </>
  );
}

/** The endpoints that the edges call, by one layer, since their counts cannot be added. */
export function Endpoints({ edges }: { edges: Edge[] }) {
  const layer = edges.some((edge) => edge.ipc?.endpoints?.length) ? "ipc" : "trace";
  const endpoints = [...Map.groupBy(edges.flatMap((edge) => edge[layer]?.endpoints ?? []), (endpoint) => endpoint.name).values()]
    .map((same) => same.reduce((a, b) => ({ name: a.name, requests: a.requests + b.requests, errors: a.errors + b.errors })))
    .sort((a, b) => b.requests - a.requests);
  return (
    <List title={layer === "ipc" ? "Endpoints" : "Endpoints, in traces"} items={endpoints} limit={8}>
      {({ name, requests, errors }) => <><code>{name}</code><small class="end">{short(requests)} req{errors > 0 && <b class="bad"> · {percent(errors / requests)} errors</b>}</small></>}
    </List>
  );
}

export const changeText = ({ changes }: NodeChange) =>
  changes.map(({ name, before, after }) => `${name}: ${before?.join(", ") || "none"} → ${after?.join(", ") || "none"}`).join("; ");

/** The links whose placeholders all have a value, among them `subject` if that is given. */
export function Links({ values, status, subject }: { values: Record<string, string>; status: Status; subject?: string }) {
  const [from, to] = [unix(status.from), unix(status.to)];
  const known = new Map(Object.entries({ ...values, from: iso(from), to: iso(to), from_ms: String(from * 1000), to_ms: String(to * 1000) }));
  const placeholder = /\{([\w.-]+)\}/g;
  const usable = usePage().links.filter(({ url }) => [...url.matchAll(placeholder)].every(([, name]) => known.has(name)) && (!subject || url.includes(`{${subject}}`)));
  return (
    <>
      {usable.map(({ name, url }) => (
        <a key={name + url} class="button" target="_blank" rel="noreferrer" href={url.replace(placeholder, (_, key) => encodeURIComponent(known.get(key)!))}>{name} ↗</a>
      ))}
    </>
  );
}
