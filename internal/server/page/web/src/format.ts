const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

export const windowSeconds = 300;

export const whole = (n: number) => n.toLocaleString("en");
export const short = (n: number) => (n < 10 ? twoDigits : compact).format(n);
export const percent = (share: number) => `${twoDigits.format(share * 100)}%`;
export const count = (n: number, one: string, many = `${one}s`) => `${whole(n)} ${n === 1 ? one : many}`;
export const words = (name: string) => name.replaceAll("_", " ");

export function bytes(n: number): string {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(n) / 3)));
  return `${short(n / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds: number): string {
  if (seconds >= 15_552_000) return `${Math.round(seconds / 2_629_800)} months`;
  if (seconds >= 172_800) return `${short(seconds / 86_400)} days`;
  if (seconds >= 3600) return `${short(seconds / 3600)} h`;
  return seconds >= 60 ? `${short(seconds / 60)} min` : `${short(seconds)} s`;
}

export const latency = (ms: number) => (ms < 1000 ? `${short(ms)}\u00a0ms` : `${short(ms / 1000)}\u00a0s`);
export const unix = (time: string) => Date.parse(time) / 1000;
export const iso = (seconds: number) => new Date(seconds * 1000).toISOString().replace(/\.\d+/, "");
export const clock = (seconds: number) => iso(seconds).slice(11, 16);
export const stamp = (seconds: number) => `${iso(seconds).slice(0, 10)} ${clock(seconds)}`;
export const period = (from: number, to: number) => `${stamp(from)} – ${to - from < 86_400 ? clock(to) : stamp(to)} UTC`;
export const windowEnd = (seconds: number) => Math.ceil(seconds / windowSeconds) * windowSeconds;

/** Shortens in the middle, since names that share a prefix differ at the end. */
export function clip(text: string, most: number): string {
  const letters = [...text];
  return letters.length <= most ? text : `${letters.slice(0, most - 9).join("")}…${letters.slice(-8).join("")}`;
}
