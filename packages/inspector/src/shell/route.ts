import { useMemo, useSyncExternalStore } from "react";

/** Where the reader is. It is kept in the URL's fragment, which a browser never sends to a server. */
export interface Route {
  session?: string;
  thread?: string;
  /** The key of a session that is being started. */
  starting?: string;
  view?: "board";
}

export function hrefOf(route: Route): string {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;
}

export function navigate(route: Route): void {
  location.hash = hrefOf(route);
}

/** Navigates, and leaves no way back to the present route. */
export function redirect(route: Route): void {
  location.replace(hrefOf(route));
}

function routeOf(hash: string): Route {
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

export function currentRoute(): Route {
  return routeOf(location.hash);
}

function subscribe(notify: () => void): () => void {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => routeOf(hash), [hash]);
}
