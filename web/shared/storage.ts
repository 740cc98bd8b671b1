// A browser may refuse storage to a framed page. What is kept then lasts until the next load.

export interface Slot {
  get(): string | null;
  /** Null removes it. */
  set(value: string | null): void;
}

export function slot(area: "sessionStorage" | "localStorage", key: string): Slot {
  let held: string | null = null;
  return {
    get() {
      try {
        return held ?? window[area].getItem(key);
      } catch {
        return null;
      }
    },
    set(value) {
      held = value;
      try {
        if (value === null) window[area].removeItem(key);
        else window[area].setItem(key, value);
      } catch {}
    },
  };
}
