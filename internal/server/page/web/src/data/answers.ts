// The parts of the API's answers that the page reads. internal/servicemap defines them.

export interface Gap { from: string; to: string; reason: string }

export interface Status {
  from: string;
  to: string;
  freshness?: { lag_seconds: number };
  gaps?: Gap[];
  partial?: { reasons: string[] };
  notes?: string[];
}

export interface Node {
  id: string;
  kind: string;
  properties: Record<string, string | string[]>;
  members?: number;
  health?: Record<string, number>;
  call_health?: { status: string; error_rate: number; requests: number; layer: string };
  group?: string;
}

export interface Endpoint { name: string; requests: number; errors: number }

export interface Calls {
  requests: number;
  errors: number;
  estimated_requests?: number;
  uncertain_requests?: number;
  latency_ms?: { p50: number; p90: number; p99: number };
  endpoints?: Endpoint[];
  async?: boolean;
  example_traces?: string[];
  failed_traces?: string[];
}

export interface Layers { network?: { bytes: number }; ipc?: Calls; trace?: Calls }

export interface Edge extends Layers {
  source: string;
  target: string;
  ports?: number[];
  via?: string[];
  inferred?: boolean;
  confidence?: number;
  uncertain?: { about: string; reason: string; text: string }[];
  async?: boolean;
}

export interface Graph extends Status {
  nodes: Node[];
  edges: Edge[];
  total?: { edges: number };
  unnamed?: { share: number };
}

export interface NodeChange {
  id: string;
  time: string;
  changes: { name: string; before: string[] | null; after: string[] | null }[];
}

export interface Diff extends Status {
  added: Edge[];
  removed: Edge[];
  changed: { changes: string[]; ratio: number; before: Edge; after: Edge }[];
  nodes: Node[];
  changed_nodes: NodeChange[];
  inconclusive: boolean;
  next_page_token?: string;
}

export interface Affected {
  id: string;
  kind: string;
  distance: number;
  possible: boolean;
  async?: boolean;
  tiers: string[];
  owners: string[];
  path: string[];
}

export interface Blast extends Status { affected: Affected[] }
export interface Service { node: Node; aliases?: string[]; ports?: number[]; callers: number; dependencies: number; history?: NodeChange[] }
export interface Matches { total: number; matches: Node[]; suggestions?: string[] }
export interface Point extends Layers { time: string; to: string }
export interface Traffic extends Status { in: Point[]; out: Point[] }
export interface History extends Status { edge?: Edge; points: Point[] }
export interface Unhealthy { unhealthy: Node[] }
export interface Explanation { summary: string[] }
export interface Extent extends Status { now: string }
export interface LinkTemplate { name: string; url: string }

export interface Marker { time: string; service?: string; text: string; url?: string }
export interface Markers { markers: Marker[]; more: boolean }

export interface Alert {
  rule: string;
  severity: string;
  summary: string;
  source?: string;
  target?: string;
  started: string;
  resolved?: string;
  resolution?: string;
  silenced?: boolean;
  receivers?: string[];
}

export interface Alerts {
  alerts: Alert[];
  silences: { service?: string; rule?: string; from: string; to: string; comment?: string }[];
  receivers: { name: string; format: string; waiting: number; error?: string }[];
  evaluated?: string;
  dropped: number;
  notes?: string[];
}

export interface Actors { kind: string; active: number; mailbox_depth: number }

export interface Member {
  address: string;
  reachable: boolean;
  error?: string;
  cores: number;
  load_share: number;
  memory_bytes: number;
  records_per_second: number;
  credit_used_bytes: number;
  credit_limit_bytes: number;
  actors: Actors[] | null;
}

export interface Topic { region: string; topic: string; partitions: number; lag_messages: number; messages_per_second: number; bad_messages: number; error?: string }

export interface Cluster {
  held_up_by: { stage: string; detail: string };
  members: Member[];
  kafka: Topic[] | null;
  lag_seconds: number;
  waiting_windows: number;
  store_error?: string;
}
