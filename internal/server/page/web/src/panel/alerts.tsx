import { usePage } from "../context";
import type { Alert, Alerts } from "../data/answers";
import { unix, windowEnd } from "../format";
import { HealthMark } from "../picture/marks";
import { focusOn, selectEdge } from "../state";
import { List } from "./parts";

export const firing = (answer?: Alerts) => answer?.alerts.filter((alert) => !alert.resolved) ?? [];

export function SeverityMark({ alert }: { alert: Alert }) {
  if (!alert.resolved && alert.severity === "info") return <b class="sign tone-selected">i</b>;
  return <HealthMark health={alert.resolved ? "healthy" : alert.severity === "critical" ? "unhealthy" : "degraded"} />;
}

/** An alert about an edge leads to that edge: live while it fires, and afterwards as it was at the start. */
export function AlertText({ alert: { source, target, summary, resolved, started } }: { alert: Alert }) {
  const { go } = usePage();
  if (!source || !target) return <>{summary}</>;
  const view = { ...focusOn(source), ...selectEdge({ source, target }), before: 0, to: resolved ? windowEnd(unix(started)) : 0 };
  return <button class="link" onClick={() => go(view)}>{summary}</button>;
}

/** Alerts are about the present, so a view of the past has none. */
export function FiringAlerts({ about = () => true }: { about?(alert: Alert): boolean }) {
  const { alerts, state } = usePage();
  return (
    <List title="Firing alerts" items={state.to ? [] : firing(alerts.data).filter((alert) => !alert.silenced && about(alert))} limit={4}>
      {(alert) => <><SeverityMark alert={alert} /><span><AlertText alert={alert} /></span></>}
    </List>
  );
}
