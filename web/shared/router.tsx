// Paths here are an app's own: "/events" is the prefix, the app's base, and then "/events".
import type { ComponentChildren, VNode } from "preact";
import { type Query, withQuery } from "./api";
import { config } from "./config";
import { Signal, useSignal } from "./signal";

export interface Place {
  path: string;
  query: URLSearchParams;
}

/** A pattern is a regular expression, in which each "/:name" is decoded and passed on. */
export type Route = [pattern: string, page: (...parameters: string[]) => VNode];

let base = "";
const place = new Signal<Place>({ path: "/", query: new URLSearchParams() });

function dropPrefix(path: string, prefix: string): string {
  return `${path}/`.startsWith(`${prefix}/`) ? path.slice(prefix.length) : path;
}

function readPlace(): void {
  const path = dropPrefix(dropPrefix(location.pathname, config.prefix), base);
  place.set({ path: path.replace(/\/$/, "") || "/", query: new URLSearchParams(location.search) });
}

/** `appBase` is "" or, for an app under a path of its own, such as "/console". */
export function startRouter(appBase: string): void {
  base = appBase;
  readPlace();
  addEventListener("popstate", readPlace);
}

export const usePlace = (): Place => useSignal(place);

const hrefOf = (to: string): string => config.prefix + base + to;

export function navigate(to: string, how: "push" | "replace" = "push"): void {
  history[`${how}State`](null, "", hrefOf(to));
  readPlace();
}

/** Changes some of the query, so that a filtered view can be reloaded and shared. */
export function changeQuery(changes: Query): void {
  const { path, query } = place.value;
  navigate(withQuery(path, { ...Object.fromEntries(query), ...changes }), "replace");
}

/** The decoded parameters, if the path fits the pattern. */
export function match(pattern: string, path: string): string[] | undefined {
  const found = path.match(`^${pattern.replaceAll(/\/:\w+/g, "/([^/]+)")}$`);
  try {
    return found?.slice(1).map(decodeURIComponent);
  } catch {
    return undefined;
  }
}

export function Routes({ routes, otherwise }: { routes: Route[]; otherwise: VNode }) {
  const { path } = usePlace();
  for (const [pattern, page] of routes) {
    const parameters = match(pattern, path);
    if (parameters) return page(...parameters);
  }
  return otherwise;
}

interface LinkProps {
  to: string;
  class?: string;
  /** Names a link that shows only an icon. */
  label?: string;
  isCurrent?: boolean;
  children: ComponentChildren;
}

export function Link({ to, label, isCurrent, ...rest }: LinkProps) {
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  }
  return (
    <a
      href={hrefOf(to)}
      onClick={follow}
      aria-label={label}
      aria-current={isCurrent ? "page" : undefined}
      {...rest}
    />
  );
}
