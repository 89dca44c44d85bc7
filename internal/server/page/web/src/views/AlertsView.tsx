import { usePage } from "../context";
import type { Alert, Alerts } from "../data/answers";
import { count, period, stamp, unix, words } from "../format";
import { AlertText, firing, SeverityMark } from "../panel/alerts";
import { List } from "../panel/parts";
import { Failure, Notice } from "./parts";

function outcome({ resolved, resolution, silenced, receivers }: Alert): string {
  if (resolved) return `Resolved ${stamp(unix(resolved))}. ${resolution}`;
  return silenced ? "Silenced" : receivers?.length ? `For ${receivers.join(", ")}` : "No receiver";
}

function Row({ alert }: { alert: Alert }) {
  return (
    <>
      <SeverityMark alert={alert} />
      <small class="term">{stamp(unix(alert.started))}</small>
      <span><AlertText alert={alert} /><br /><small>{alert.severity} · {words(alert.rule)}</small></span>
      <small class="end">{outcome(alert)}</small>
    </>
  );
}

function Lists({ answer }: { answer: Alerts }) {
  const row = (alert: Alert) => <Row alert={alert} />;
  return (
    <>
      {!firing(answer).length && <p>No alert is firing.</p>}
      <List title="Firing (UTC)" items={firing(answer)} limit={200}>{row}</List>
      <List title="Maintenance windows" items={answer.silences} limit={50}>
        {(one) => <><span>{one.service ?? "All services"} · {words(one.rule ?? "all rules")} <small>{one.comment}</small></span><small class="end">{period(unix(one.from), unix(one.to))}</small></>}
      </List>
      <List title="Receivers" items={answer.receivers} limit={50}>
        {(one) => <><span>{one.name} <small>{one.format}</small></span><small class={one.error ? "end bad" : "end"}>{count(one.waiting, "message")} waiting{one.error && `: ${one.error}`}</small></>}
      </List>
      <List title="Resolved (UTC)" items={answer.alerts.filter((alert) => alert.resolved)} limit={100}>{row}</List>
    </>
  );
}

export function AlertsView() {
  const { data, error } = usePage().alerts;
  if (!data) return error ? <Failure error={error} /> : <Notice title="Loading…">{null}</Notice>;
  return (
    <main class="cluster alerts">
      <h2>Alerts</h2>
      {error && <p class="warning" role="alert">Not refreshed: {error.message}</p>}
      {data.dropped > 0 && <p class="warning">Given up so far: {count(data.dropped, "message")}.</p>}
      <p class="muted">{data.evaluated && `The rules were last applied at ${stamp(unix(data.evaluated))} UTC.`}</p>
      {data.notes?.map((note) => <p key={note} class="muted">{note}</p>)}
      <Lists answer={data} />
    </main>
  );
}
