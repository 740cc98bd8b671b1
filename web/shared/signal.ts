import { useLayoutEffect, useState } from "preact/hooks";

/** A value that belongs to the whole page. Components that use it follow its changes. */
export class Signal<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T): void {
    this.current = value;
    for (const listener of this.listeners) listener(value);
  }

  listen(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    listener(this.current);
    return () => this.listeners.delete(listener);
  }
}

export function useSignal<T>(signal: Signal<T>): T {
  const [, setSeen] = useState(signal.value);
  useLayoutEffect(() => signal.listen(setSeen), [signal]);
  return signal.value;
}
