import { useMemo, useSyncExternalStore } from "react";

/** Where the reader is. It is kept in the URL's fragment, which a browser never sends to a server. */
export interface Route {
  session?: string;
  thread?: string;
}

const TOKEN_KEY = "turnwise.token";

export function hrefOf({ session, thread }: Route): string {
  return `#${new URLSearchParams({ ...(session && { session }), ...(thread && { thread }) })}`;
}

export function navigate(route: Route): void {
  location.hash = hrefOf(route);
}

/** Moves a token from the address to this tab's storage, so that it stays out of bookmarks and copied links. */
function takeToken(): void {
  const params = new URLSearchParams(location.hash.slice(1));
  const token = params.get("token");
  if (token === null) return;
  sessionStorage.setItem(TOKEN_KEY, token);
  params.delete("token");
  history.replaceState(null, "", `#${params}`);
}

export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

function subscribe(notify: () => void): () => void {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

export function startRouting(): void {
  takeToken();
  subscribe(takeToken);
}

export function useToken(): string | null {
  return useSyncExternalStore(subscribe, () => sessionStorage.getItem(TOKEN_KEY));
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => {
    const params = new URLSearchParams(hash.slice(1));
    return { session: params.get("session") ?? undefined, thread: params.get("thread") ?? undefined };
  }, [hash]);
}
