// Reading from the server, and acting on it, from a component.
import { useEffect, useRef, useState } from "preact/hooks";
import { isNotFound } from "./api";
import { Signal, useSignal } from "./signal";

export const REFRESH_MS = 5000;

export interface Loaded<T> {
  /** Kept while it is being refreshed, and if that fails. */
  data?: T;
  error?: Error;
  reload(): void;
}

const generation = new Signal(0);

/** Has everything on the page read again. */
export function reloadAll(): void {
  generation.set(generation.value + 1);
}

// A hidden page asks for nothing, and so has to catch up.
document.addEventListener("visibilitychange", () => document.hidden || reloadAll());

/**
 * Loads again from scratch when `keys` change. With `refreshMs`, it also does so that long after
 * each answer, so that a slow server is never asked twice at once.
 */
export function useLoad<T>(
  load: () => Promise<T>,
  keys: unknown[],
  refreshMs?: number | ((data: T) => number | undefined),
): Loaded<T> {
  const key = JSON.stringify(keys);
  const round = useSignal(generation);
  const [result, setResult] = useState<{ key: string; data?: T; error?: Error }>({ key });
  const latest = useRef({ load, refreshMs });
  latest.current = { load, refreshMs };

  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    async function run() {
      const { load, refreshMs } = latest.current;
      let wait: number | undefined;
      try {
        const data = await load();
        wait = typeof refreshMs === "function" ? refreshMs(data) : refreshMs;
        if (isWanted) setResult({ key, data });
      } catch (error) {
        wait = refreshMs && !isNotFound(error) ? REFRESH_MS : undefined;
        if (isWanted)
          setResult((old) => ({ ...(old.key === key && old), key, error: error as Error }));
      }
      if (isWanted && wait) timer = setTimeout(() => document.hidden || run(), wait);
    }
    run();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, round]);

  return { ...(result.key === key && result), reload: reloadAll };
}

export interface Action {
  isBusy: boolean;
  error?: Error;
  /** Does the work unless some is under way, and then has the page read again. */
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(onError?: (error: Error) => void): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  async function run(work: () => Promise<unknown>) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
      reloadAll();
    } catch (error) {
      setState({ isBusy: false, error: error as Error });
      onError?.(error as Error);
    }
  }
  return { ...state, run };
}
