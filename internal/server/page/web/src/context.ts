import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Alerts, Extent, LinkTemplate } from "./data/answers";
import type { Scope, Source } from "./data/source";
import type { Go, State } from "./state";

export interface Page {
  source: Source;
  state: State;
  scope: Scope;
  go: Go;
  links: LinkTemplate[];
  extent?: Extent;
  alerts: Answer<Alerts>;
  /** The server's time, in Unix seconds. */
  now: number;
  /** Changes whenever the answers should be fetched again. */
  tick: number;
}

export const PageContext = createContext<Page>(null!);
export const usePage = () => useContext(PageContext);

export interface Answer<T> {
  data?: T;
  error?: Error;
  /** The data, if any, is that of an earlier question. */
  loading: boolean;
}

/** Asks when the question changes, and again at each tick unless the last answer is still awaited. */
export function useAnswer<T>(ask: () => Promise<T> | undefined, question: unknown[], tick = 0): Answer<T> {
  const key = JSON.stringify(question);
  const [answer, setAnswer] = useState<{ key?: string; data?: T; error?: Error }>({});
  const awaited = useRef<{ key: string } | null>(null);
  useEffect(() => {
    if (awaited.current?.key === key) return;
    const mine = (awaited.current = { key });
    const settle = (data?: T, error?: Error) => {
      if (awaited.current !== mine) return;
      awaited.current = null;
      // A failed refresh keeps what it was refreshing.
      setAnswer((old) => ({ key, error, data: error && old.key === key ? old.data : data }));
    };
    Promise.resolve(ask()).then(settle, (error) => settle(undefined, error));
  }, [key, tick]);
  const loading = answer.key !== key;
  return { data: answer.data, error: loading ? undefined : answer.error, loading };
}

export function useTick(seconds: number): number {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTick((n) => n + 1), seconds * 1000);
    return () => clearInterval(timer);
  }, [seconds]);
  return tick;
}
