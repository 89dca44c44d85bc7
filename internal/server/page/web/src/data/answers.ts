// The page's names for the API's answers. schema.ts holds those that are named here; make generate renews it.
import type { components } from "./schema";

type Schemas = components["schemas"];

/** An answer of which the page also makes its own, with only some of the fields. */
type AtLeast<Answer, Always extends keyof Answer> = Pick<Answer, Always> & Partial<Answer>;

export type Node = Schemas["Node"];
export type Endpoint = Schemas["Endpoint"];
export type Calls = Schemas["Calls"];
export type Edge = AtLeast<Schemas["Edge"], "source" | "target"> & { async?: boolean };
export type Layers = Pick<Edge, "network" | "ipc" | "trace">;
export type Graph = Omit<Schemas["Map"], "edges"> & { edges: Edge[] };
export type Status = Pick<Graph, "from" | "to" | "freshness" | "gaps" | "partial" | "notes">;

export type NodeChange = Schemas["NodeChange"];
export type Diff = Schemas["CheckedDiff"];
export type Affected = Omit<Schemas["Affected"], "traced" | "dependence">;
export type Blast = Status & { affected: Affected[] };
export type Service = AtLeast<Schemas["Service"], "node" | "callers" | "dependencies">;
export type Matches = AtLeast<Omit<Schemas["Matches"], "matches">, "total"> & { matches: Node[] };
export type Properties = Schemas["PropertyList"];
export type Point = Schemas["Point"];
export type Traffic = Schemas["ServiceTraffic"];
export type History = Schemas["History"];
export type Unhealthy = Schemas["UnhealthyDependencies"];
export type Explanation = Schemas["Explanation"];
export type Extent = Schemas["Extent"];

export type Settings = Schemas["PageSettings"];
export type LinkTemplate = Schemas["LinkTemplate"];
export type Marker = Schemas["Marker"];
export type Markers = Schemas["ListedMarkers"];
export type Alert = Schemas["Alert"];
export type Alerts = Schemas["Alerts"];

export type Actors = Schemas["Kind"];
export type Member = Schemas["Member"];
export type Topic = Schemas["Topic"];
export type Cluster = Schemas["Cluster"];
