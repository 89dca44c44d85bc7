import type { Health } from "../measures";

const healthShapes: Record<Health, [string, string]> = {
  unknown: ["M8 4.5a3.5 3.5 0 1 0 .01 0z", ""],
  healthy: ["M8 1.5a6.5 6.5 0 1 0 .01 0z", "M5.2 8.2l2 2 3.6-4"],
  degraded: ["M8 .8l8 14H0z", "M8 6v3.6M8 12.2v.1"],
  unhealthy: ["M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z", "M5.5 5.5l5 5M10.5 5.5l-5 5"],
};

/** Each health has a shape as well as a colour. */
export function HealthMark({ health, x, y }: { health: Health; x?: number; y?: number }) {
  const [outline, sign] = healthShapes[health];
  return (
    <svg class={`mark ${health}`} x={x} y={y} width="16" height="16" viewBox="0 0 16 16" role="img" aria-label={health}>
      <path class="outline" d={outline} />
      <path class="sign" d={sign} />
    </svg>
  );
}

const globe = "M8 1.5a6.5 6.5 0 1 0 .01 0zM1.5 8h13M8 1.5c-4 4-4 9 0 13c4-4 4-9 0-13";
const junction = "M1 8h5l4-5h5M6 8h9M6 8l4 5h5";
const kindShapes: Record<string, string> = {
  service: "M8 1l6 3.5v7L8 15l-6-3.5v-7zM2 4.5L8 8l6-3.5M8 8v7",
  database: "M2.5 4c0-3.3 11-3.3 11 0s-11 3.3-11 0v8c0 3.3 11 3.3 11 0V4M2.5 8c0 3.3 11 3.3 11 0",
  queue: "M1 4h14v8H1zM5 4v8M8 4v8M11 4v8",
  group: "M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z",
  address: "M5 5.5c0-4 6.5-4 6 0C10.7 8 8 7.5 8 10.5M8 13.5v.1",
  more: "M8 3v10M3 8h10",
  external: globe,
  internet: globe,
};

export function KindMark({ kind, x, y }: { kind: string; x: number; y: number }) {
  return <path class="kind" transform={`translate(${x} ${y})`} d={kindShapes[kind] ?? junction} />;
}
