import { useLayoutEffect, useState } from "preact/hooks";
import type { Scope } from "./data/source";

/** Everything that decides what is shown. What differs from these defaults is in the URL's fragment. */
const defaults = {
  view: "map",
  table: false,
  sort: "",
  filter: "",
  focus: "",
  depth: 1,
  group: "owner",
  open: "",
  more: false,
  node: "",
  source: "",
  target: "",
  member: "",
  /** The end of the range, in Unix seconds; 0 is live. */
  to: 0,
  range: 900,
  /** The end of the range to compare with; 0 is none. */
  before: 0,
  span: 10_800,
  layers: "",
  hops: false,
  monitoring: true,
};

export type State = typeof defaults;
/** A passing change, such as a typed letter, adds no step to the browser's history. */
export type Go = (change: Partial<State>, passing?: boolean) => void;

export const nothingSelected = { node: "", source: "", target: "" };
export const plainTable = { sort: "", filter: "" };
export const focusOn = (focus: string) => ({ ...nothingSelected, ...plainTable, view: "map", focus, more: false });
export const openGroup = (open: string) => ({ ...focusOn(""), open });
export const selectNode = (node: string) => ({ ...nothingSelected, node });
export const selectEdge = ({ source, target }: { source: string; target: string }) => ({ node: "", source, target });

function parseValue(text: string | null, usual: string | number | boolean) {
  if (text === null) return usual;
  if (typeof usual === "number") return /^[1-9]\d{0,9}$/.test(text) ? Number(text) : usual;
  return typeof usual === "boolean" ? text === "true" : text;
}

function current(): State {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(defaults).map(([name, usual]) => [name, parseValue(given.get(name), usual)])) as State;
}

export function fragment(state: State): string {
  const changed = Object.entries(state).filter(([name, value]) => value !== defaults[name as keyof State]);
  return `#${new URLSearchParams(changed.map(([name, value]) => [name, String(value)]))}`;
}

export function useUrlState(): [State, Go] {
  const [state, setState] = useState(current);
  // An ordinary effect comes after the first paint, and would miss a change of address before that.
  useLayoutEffect(() => {
    const follow = () => setState(current());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const go: Go = (change, passing) => {
    const next = { ...current(), ...change };
    if (passing) location.replace(fragment(next));
    else location.hash = fragment(next);
    setState(next);
  };
  return [state, go];
}

export function scopeOf({ to, range, layers, hops, monitoring }: State): Scope {
  return { to, range, hops, layers: layers.split(",").filter(Boolean), hide: monitoring ? [] : ["role=monitoring"] };
}
