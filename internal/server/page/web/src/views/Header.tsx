import { useState } from "preact/hooks";
import { usePage, type Page } from "../context";
import { token } from "../data/server";
import { lengthOf } from "../data/source";
import { duration, windowEnd } from "../format";
import { firing } from "../panel/alerts";
import { fragment, openGroup } from "../state";
import { chooseTheme, savedTheme } from "../theme";
import { CopyButton, Toggle } from "./parts";
import { Search } from "./Search";

/** A link to what is shown now, which shows the same tomorrow. */
export function pinnedLink({ state, extent, now }: Page, to = windowEnd(now)): string {
  const pinned = extent && !state.to ? { to, range: lengthOf(state) } : {};
  return new URL(fragment({ ...state, ...pinned }), location.href).href;
}

function ThemeButton() {
  const [theme, setTheme] = useState(savedTheme);
  const other = theme === "dark" ? "light" : "dark";
  const flip = () => {
    chooseTheme(other);
    setTheme(other);
  };
  return <button onClick={flip}>{other === "dark" ? "Dark" : "Light"} theme</button>;
}

function signOut() {
  token.forget();
  location.reload();
}

function AlertsButton() {
  const { state, go, alerts } = usePage();
  const loud = firing(alerts.data).filter((alert) => !alert.silenced);
  return (
    <Toggle on={state.view === "alerts"} onChange={(on) => go({ view: on ? "alerts" : "map" })}>
      Alerts{loud.length > 0 && <b class={loud.some((alert) => alert.severity === "critical") ? "bad" : ""}> {loud.length}</b>}
    </Toggle>
  );
}

export function Header({ offline }: { offline: boolean }) {
  const page = usePage();
  const { state, go, source, extent } = page;
  const lag = extent?.freshness?.lag_seconds ?? 0;
  return (
    <header>
      <button class="brand" onClick={() => go({ ...openGroup(""), table: false, before: 0 })}>
        <svg width="22" height="22" viewBox="0 0 22 22" aria-hidden="true"><path d="M4 11L18 4M4 11l14 7" /><circle cx="4" cy="11" r="3" /><circle cx="18" cy="4" r="3" /><circle cx="18" cy="18" r="3" /></svg>
        svcmap
      </button>
      <Search />
      <span class={`freshness ${offline || lag > 60 ? "bad" : ""}`} role="status">
        {offline ? "The server does not answer; this may be out of date" : extent && (lag < 1 ? "Up to date" : `${duration(lag)} behind ingestion`)}
      </span>
      {source.alerts && <AlertsButton />}
      {source.cluster && <Toggle on={state.view === "cluster"} onChange={(on) => go({ view: on ? "cluster" : "map", member: "", sort: "" })}>Cluster</Toggle>}
      <CopyButton label="Copy link" text={() => pinnedLink(page)} />
      <ThemeButton />
      {extent && token.get() && <button onClick={signOut}>Sign out</button>}
    </header>
  );
}
