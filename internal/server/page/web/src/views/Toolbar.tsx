import { useAnswer, usePage } from "../context";
import { layerNames, layerTitles } from "../measures";
import { focusOn, nothingSelected, openGroup, plainTable } from "../state";
import { Choice, Toggle } from "./parts";

function Trail() {
  const { state, go } = usePage();
  return (
    <nav class="trail" aria-label="Trail">
      <button class="link" onClick={() => go(openGroup(""))}>Overview</button>
      {state.open && !state.before && <>›<button class="link" onClick={() => go(focusOn(""))}>{state.open}</button></>}
      {state.focus && <>›<button class="link" onClick={() => go(focusOn(state.focus))}>{state.focus}</button></>}
    </nav>
  );
}

function Grouping() {
  const { source, scope, state, go } = usePage();
  const names = useAnswer(() => source.properties(scope), [scope]).data ?? [];
  return <Choice label="Group by" value={state.group} options={[...names, "kind", ""]} text={(name) => name || "nothing"} onChange={(group) => go({ group, open: "" })} />;
}

function LayerSwitches() {
  const { scope, go } = usePage();
  const on = (name: string) => !scope.layers.length || scope.layers.includes(name);
  const flip = (flipped: string) => {
    const next = layerNames.filter((name) => on(name) !== (name === flipped));
    if (next.length) go({ layers: next.length === layerNames.length ? "" : next.join(",") });
  };
  return (
    <div class="segments" role="group" aria-label="Layers">
      {layerNames.map((name) => <Toggle key={name} on={on(name)} onChange={() => flip(name)}>{layerTitles[name]}</Toggle>)}
    </div>
  );
}

export function Toolbar() {
  const { state, go, extent } = usePage();
  const blast = state.view === "blast";
  return (
    <div class="toolbar">
      <Trail />
      {!state.focus && !state.before && <Grouping />}
      {state.focus && !blast && <Choice label="Depth" value={state.depth} options={[1, 2, 3, 4]} text={String} onChange={(depth) => go({ depth })} />}
      {state.focus && <Toggle on={blast} onChange={(on) => go({ ...nothingSelected, ...plainTable, view: on ? "blast" : "map" })}>Blast radius</Toggle>}
      <LayerSwitches />
      <div class="segments" role="group" aria-label="Also show">
        {extent && !blast && <Toggle on={state.hops} title="Show load balancers, gateways and proxies as nodes" onChange={(hops) => go({ hops })}>Intermediaries</Toggle>}
        <Toggle on={state.monitoring} title="Show nodes that have role=monitoring" onChange={(monitoring) => go({ monitoring })}>Monitoring</Toggle>
      </div>
      <div class="segments">
        <Toggle on={!state.table} onChange={() => go({ table: false })}>Map</Toggle>
        <Toggle on={state.table} onChange={() => go({ table: true })}>Table</Toggle>
      </div>
    </div>
  );
}
