import { windowSeconds } from "../format";
import type * as api from "./answers";

/** What every question is about. Times are Unix seconds, and a `to` of 0 is now. */
export interface Scope {
  to: number;
  range: number;
  layers: string[];
  hops: boolean;
  hide: string[];
}

/** A live range has the open window as well as its own length. */
export const lengthOf = ({ to, range }: { to: number; range: number }) => range + (to ? 0 : windowSeconds);

export type Side = "callers" | "dependencies";

/** Where the views get their data. A source lacks the optional methods that it cannot answer. */
export interface Source {
  graph(scope: Scope, groupBy: string, open: string): Promise<api.Graph>;
  /** The map with no groups, whose nodes have their health. */
  services(scope: Scope): Promise<api.Graph>;
  around(scope: Scope, id: string, side: Side, depth: number): Promise<api.Graph>;
  blast(scope: Scope, id: string): Promise<api.Blast>;
  search(scope: Scope, text: string): Promise<api.Matches>;
  service(scope: Scope, id: string): Promise<api.Service>;
  properties(scope: Scope): Promise<string[]>;
  links(): Promise<api.LinkTemplate[]>;
  extent?(): Promise<api.Extent>;
  diff?(scope: Scope, before: number): Promise<api.Diff>;
  traffic?(scope: Scope, id: string): Promise<api.Traffic>;
  history?(scope: Scope, source: string, target: string): Promise<api.History>;
  explain?(scope: Scope, source: string, target: string): Promise<api.Explanation>;
  unhealthy?(scope: Scope, id: string): Promise<api.Unhealthy>;
  alerts?(): Promise<api.Alerts>;
  markers?(from: number, to: number): Promise<api.Markers>;
  cluster?(): Promise<api.Cluster>;
}

export class Refusal extends Error {
  constructor(message: string, readonly status: number, readonly suggestions: string[] = []) {
    super(message);
  }
}

export const searchLimit = 12;
