import { useEffect, useState } from "preact/hooks";
import { useAnswer, usePage } from "../context";
import { lengthOf } from "../data/source";
import { clock, duration, iso, period, unix, windowEnd, windowSeconds } from "../format";
import { isFailing, spanOf, weight } from "../measures";
import type { Scene } from "../scene/scene";
import { Flags } from "./markers";
import { Choice, Toggle } from "./parts";

const [hour, day] = [3600, 86_400];

interface Axis { from: number; to: number }

const place = ({ from, to }: Axis, start: number, end: number) => ({
  x: `${(100 * (Math.max(start, from) - from)) / (to - from)}%`,
  width: `${Math.max(0, (100 * (Math.min(end, to) - Math.max(start, from))) / (to - from))}%`,
});

/** The focused service's traffic, and when its properties changed. */
function Activity({ axis }: { axis: Axis }) {
  const { source, scope, state, tick } = usePage();
  const whole = { ...scope, to: axis.to, range: axis.to - axis.from };
  const ask = () => (state.focus ? Promise.all([source.traffic!(whole, state.focus), source.service(whole, state.focus)]) : undefined);
  const { data } = useAnswer(ask, [whole, state.focus], whole.range > day ? Math.floor(tick / 300) : tick);
  if (!data) return null;
  const [traffic, service] = data;
  const bars = (traffic.in.length ? traffic.in : traffic.out).map((point) => {
    const [from, to] = spanOf(point);
    return { from, to, rate: weight(point) / (to - from), failing: isFailing(point) };
  });
  const most = bars.reduce((rate, bar) => Math.max(rate, bar.rate), Number.MIN_VALUE);
  return (
    <>
      {bars.map(({ from, to, rate, failing }) => {
        const [margin, height] = [(to - from) / 12, 2 + (24 * rate) / most];
        return <rect key={from} class={failing ? "bar failing" : "bar"} {...place(axis, from + margin, to - margin)} y={36 - height} height={height} />;
      })}
      {service.history?.slice(1).filter((change) => unix(change.time) > axis.from).map((change) => (
        <text key={change.time} class="event" x={place(axis, unix(change.time), 0).x} y="10">▼</text>
      ))}
    </>
  );
}

/** The first of every other month. */
function months({ from, to }: Axis): number[] {
  const year = new Date(from * 1000).getUTCFullYear();
  const step = 2 * Math.ceil((to - from) / (500 * day));
  return Array.from({ length: 16 }, (_, i) => Date.UTC(year, i * step) / 1000);
}

function evenTimes({ from, to }: Axis): number[] {
  const step = [900, 1800, hour, 3 * hour, day, 7 * day].find((one) => (to - from) / one <= 9) ?? 14 * day;
  return Array.from({ length: 16 }, (_, i) => (Math.ceil(from / step) + i) * step);
}

function Ticks({ axis }: { axis: Axis }) {
  const [margin, long] = [(axis.to - axis.from) / 50, axis.to - axis.from > 180 * day];
  const times = (long ? months : evenTimes)(axis).filter((time) => time > axis.from + margin && time < axis.to - margin);
  const label = (time: number) => (long ? iso(time).slice(0, 7) : time % day ? clock(time) : iso(time).slice(5, 10));
  return <>{times.map((time) => <text key={time} class="tick" x={place(axis, time, 0).x} y="51">{label(time)}</text>)}</>;
}

interface HandleProps { label: string; axis: Axis; value: number; onMove(time: number): void }

function Handle({ label, axis, value, onMove }: HandleProps) {
  return (
    <input
      type="range" aria-label={label} aria-valuetext={iso(value)} min={axis.from} max={axis.to} step={windowSeconds} value={value}
      onInput={(event) => onMove(Number(event.currentTarget.value))}
    />
  );
}

function EndInput({ label, value, onChange }: { label: string; value: number; onChange(time: number): void }) {
  const shown = iso(value).slice(0, 16);
  const change = (text: string) => text !== shown && unix(`${text}Z`) > 0 && onChange(windowEnd(unix(`${text}Z`)));
  return (
    <label class="choice">
      <span>{label}</span>
      <input
        type="datetime-local" step={windowSeconds} key={value} defaultValue={shown}
        onBlur={(event) => change(event.currentTarget.value)} onKeyDown={(event) => event.key === "Enter" && change(event.currentTarget.value)}
      />
    </label>
  );
}

export function Timeline({ scene }: { scene?: Scene }) {
  const { state, go, now, extent } = usePage();
  // While a handle is moving, the map follows only after a pause.
  const [moving, setMoving] = useState<{ to?: number; before?: number }>();
  useEffect(() => {
    if (!moving) return;
    const timer = setTimeout(() => {
      go(moving);
      setMoving(undefined);
    }, 150);
    return () => clearTimeout(timer);
  }, [moving]);

  const latest = windowEnd(now);
  const { to: pinned, before } = { ...state, ...moving };
  const to = pinned || latest;
  const length = lengthOf({ to: pinned, range: state.range });
  const from = to - length;
  const end = Math.min(latest, latest - (state.to || latest) < state.span ? latest : windowEnd(state.to + state.span / 2));
  const axis = { from: end - windowEnd(state.span), to: end };
  return (
    <div class="timeline">
      <div class="actions">
        <Toggle on={!pinned} title="Follow new data" onChange={(live) => go({ to: live ? 0 : latest })}>{pinned ? "Go live" : "● Live"}</Toggle>
        <Choice label="Range" value={state.range} options={[300, 900, hour, 6 * hour, day, 7 * day, 30 * day]} text={duration} onChange={(range) => go({ range })} />
        <EndInput label="ending (UTC)" value={to} onChange={(time) => go({ to: time })} />
        <Toggle on={before > 0} onChange={(on) => go({ before: on ? to - Math.max(hour, length) : 0, view: "map" })}>Compare</Toggle>
        {before > 0 && <EndInput label="with" value={before} onChange={(time) => go({ before: time })} />}
        <span class="spacer" />
        <Choice label="Time line" value={state.span} options={[3 * hour, day, 7 * day, 30 * day, 90 * day, 397 * day]} text={duration} onChange={(span) => go({ span })} />
      </div>
      <div class="track" title={period(from, to)}>
        <svg aria-hidden="true">
          <rect class="empty" width="100%" y="0.5" height="35" />
          <rect class="stored" {...place(axis, unix(extent!.from), unix(extent!.to))} height="36" />
          {extent!.gaps?.filter((gap) => unix(gap.to) > axis.from).map((gap, i) => <rect key={i} class="gap" {...place(axis, unix(gap.from), unix(gap.to))} y="32" height="4" />)}
          <Activity axis={axis} />
          {before > 0 && <rect class="range earlier" {...place(axis, before - length, before)} y="1" height="35" rx="3" />}
          <rect class="range" {...place(axis, from, to)} y="1" height="35" rx="3" />
          <Ticks axis={axis} />
        </svg>
        <Handle label="Time" axis={axis} value={to} onMove={(time) => setMoving({ to: time >= latest ? 0 : time })} />
        {before > 0 && <Handle label="Earlier time" axis={axis} value={before} onMove={(time) => setMoving({ before: time })} />}
        <Flags {...axis} scene={scene} />
      </div>
    </div>
  );
}
