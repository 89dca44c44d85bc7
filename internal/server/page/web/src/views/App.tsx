import { useEffect, useState } from "preact/hooks";
import { PageContext, useAnswer, useTick } from "../context";
import { Refusal, type Source } from "../data/source";
import { unix } from "../format";
import { nothingSelected, scopeOf, useUrlState } from "../state";
import { AlertsView } from "./AlertsView";
import { ClusterView } from "./ClusterView";
import { Header } from "./Header";
import { MapView } from "./MapView";
import { Failure } from "./parts";
import { SignIn } from "./SignIn";

const refreshSeconds = 10;

export function App({ source }: { source: Source }) {
  const [state, go] = useUrlState();
  const [attempt, setAttempt] = useState(0);
  const tick = useTick(refreshSeconds);
  const start = useAnswer(() => Promise.all([source.links(), source.extent?.()]), [attempt], tick);
  const alerts = useAnswer(() => start.data && source.alerts?.(), [Boolean(start.data)], tick);

  useEffect(() => {
    const onKey = (event: KeyboardEvent) => event.key === "Escape" && !(event.target instanceof HTMLInputElement) && go(nothingSelected);
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  if (start.error instanceof Refusal && [401, 403].includes(start.error.status)) return <SignIn onToken={() => setAttempt(attempt + 1)} />;
  if (!start.data) return start.error ? <Failure error={start.error} /> : null;
  const [links, extent] = start.data;
  const now = extent ? unix(extent.now) : Date.now() / 1000;
  return (
    <PageContext.Provider value={{ source, state, scope: scopeOf(state), go, links, extent, alerts, now, tick: extent && !state.to ? now : 0 }}>
      <Header offline={Boolean(start.error)} />
      {state.view === "cluster" && source.cluster ? <ClusterView /> : state.view === "alerts" && source.alerts ? <AlertsView /> : <MapView />}
    </PageContext.Provider>
  );
}
