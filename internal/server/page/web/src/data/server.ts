import type { Properties, Settings } from "./answers";
import { lengthOf, Refusal, searchLimit, type Scope, type Source } from "./source";

type Parameters = Record<string, string | number | boolean | string[]>;

const tokenKey = "svcmap-token";
/** More edges than this would take the browser too long to parse. */
const edgeLimit = 20_000;

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (value: string) => sessionStorage.setItem(tokenKey, value),
  forget: () => sessionStorage.removeItem(tokenKey),
};

async function get<T>(path: string, parameters: Parameters = {}): Promise<T> {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().filter(Boolean).map((one) => [name, String(one)]));
  const headers: HeadersInit = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const answer = await fetch(`v1/${path}?${new URLSearchParams(pairs)}`, { headers }).catch(() => {
    throw new Refusal("The server does not answer.", 0);
  });
  if (answer.ok) return answer.json();
  const problem = await answer.json().catch(() => ({}));
  throw new Refusal(problem.detail ?? `The server answered ${answer.status}.`, answer.status, problem.suggestions ?? []);
}

function when({ to, range, layers }: Scope): Parameters {
  // A change of properties at the very end belongs to the next range.
  const times: Parameters = to ? { from: to - range, to, at: to - 1 } : { from: `-${range}s` };
  return { ...times, layers: layers.join(",") };
}

const shown = (scope: Scope) => ({ ...when(scope), hide: scope.hide });
const mapped = (scope: Scope) => ({ ...shown(scope), hops: scope.hops, limit: edgeLimit });

export const serverSource: Source = {
  graph: (scope, groupBy, open) => get("graph", { ...mapped(scope), order: "bytes", group_by: groupBy, expand: open }),
  services: (scope) => get("graph", { ...mapped(scope), hops: false, order: "requests" }),
  around: (scope, service, side, depth) => get(`services/-/${side}`, { ...mapped(scope), order: "bytes", service, depth }),
  blast: (scope, service) => get("services/-/blast-radius", { ...shown(scope), service }),
  search: (scope, q) => get("search", { ...shown(scope), q, limit: searchLimit }),
  service: (scope, service) => get("services/-", { ...when(scope), service }),
  properties: async (scope) => (await get<Properties>("properties", when(scope))).properties.map((p) => p.name),
  links: async () => (await get<Settings>("page")).links,
  extent: () => get("extent"),
  diff: (scope, before) => get("diff", { ...mapped(scope), before_from: before - lengthOf(scope), before_to: before }),
  traffic: (scope, service) => get("services/-/traffic", { ...when(scope), service }),
  history: (scope, source, target) => get("history", { ...when(scope), hops: scope.hops, source, target }),
  explain: (scope, source, target) => get("explain", { ...when(scope), hops: scope.hops, source, target }),
  unhealthy: (scope, service) => get("services/-/unhealthy", { ...shown(scope), service }),
  alerts: () => get("alerts"),
  markers: (from, to) => get("markers", { from, to, limit: 2000 }),
  cluster: () => get("cluster"),
};
