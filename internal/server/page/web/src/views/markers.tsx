import { useAnswer, usePage } from "../context";
import type { Marker } from "../data/answers";
import { stamp, unix, windowEnd, windowSeconds } from "../format";
import { List } from "../panel/parts";
import type { Scene } from "../scene/scene";

/** How many flags fit on the time line. */
const slots = 80;

/** Around a focus, only the markers of the services in view count, and those of no service. */
function useMarkers(from: number, to: number, scene?: Scene) {
  const { source, tick } = usePage();
  const { data, error } = useAnswer(() => source.markers?.(from, to), [from, to], tick);
  const matters = ({ service, time }: Marker) => unix(time) >= from && unix(time) < to && (!scene?.focus || !service || scene.nodes.has(service));
  return { markers: data?.markers.filter(matters) ?? [], more: data?.more, error };
}

const titleOf = ({ time, service, text }: Marker) => `${stamp(unix(time))} ${service ? `${service}: ` : ""}${text}`;

/** A flag stands for the markers at one place. A click compares the times before and after the latest of them. */
export function Flags({ from, to, scene }: { from: number; to: number; scene?: Scene }) {
  const { state, go, now } = usePage();
  const share = (marker: Marker) => (unix(marker.time) - from) / (to - from);
  const places = Map.groupBy(useMarkers(from, to, scene).markers, (marker) => Math.floor(share(marker) * slots));
  const compare = (time: number) => {
    const end = windowEnd(time) + state.range;
    go({ view: "map", before: Math.floor(time / windowSeconds) * windowSeconds, to: end < windowEnd(now) ? end : 0, node: "", source: "", target: "" });
  };
  return (
    <>
      {[...places].map(([slot, same]) => {
        const title = [...same.slice(0, 8).map(titleOf), ...(same.length > 8 ? [`and ${same.length - 8} more`] : [])].join("\n");
        return <button key={slot} class="flag" style={{ left: `${100 * share(same[0])}%` }} title={title} aria-label={title} onClick={() => compare(unix(same[0].time))} />;
      })}
    </>
  );
}

export function MarkerList({ from, to, scene }: { from: number; to: number; scene: Scene }) {
  const { markers, more, error } = useMarkers(from, to, scene);
  return (
    <>
      <List title="Deploys and events (UTC)" items={markers} limit={8}>
        {({ time, service, text, url }) => (
          <>
            <small class="term">{stamp(unix(time))}</small>
            <span>{service && <b>{service} </b>}{url ? <a href={url} target="_blank" rel="noreferrer">{text} ↗</a> : text}</span>
          </>
        )}
      </List>
      {more && <p class="muted">Earlier deploys were not loaded.</p>}
      {error && <p class="bad">The deploys could not be loaded: {error.message}</p>}
    </>
  );
}
