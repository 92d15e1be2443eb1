/** The token lives in each tab's session storage, and so ends with the last tab. A tab that has none asks the others. */
import { useSyncExternalStore } from "react";

const KEY = "turnwise.token";
const listeners = new Set<() => void>();
const tabs = new BroadcastChannel(KEY);
/** The server has taken this tab's token, and has not refused it since. */
let works = false;

const current = (): string | null => sessionStorage.getItem(KEY);

function store(token: string): void {
  sessionStorage.setItem(KEY, token);
  works = false;
  for (const listener of listeners) listener();
}

/** Takes a token, or an address or a printed line that holds one. */
export function enterToken(text: string): void {
  const fragment = /https?:\/\/\S*#(\S+)/.exec(text)?.[1];
  store(new URLSearchParams(fragment).get("token") ?? text.trim());
}

/** Offers a token that works to the other tabs, or asks them for one. */
export function reportToken(accepted: boolean): void {
  works = accepted;
  tabs.postMessage(accepted ? current() : null);
}

/** Moves a token out of the address, so that it stays out of bookmarks and copied links. */
function takeFromAddress(): void {
  const params = new URLSearchParams(location.hash.slice(1));
  const token = params.get("token");
  if (token === null) return;
  params.delete("token");
  history.replaceState(null, "", `#${params}`);
  if (token !== current()) store(token);
}

export function watchForTokens(): void {
  takeFromAddress();
  addEventListener("hashchange", takeFromAddress);
  tabs.onmessage = ({ data: offered }: MessageEvent<string | null>) => {
    if (offered === null && works) tabs.postMessage(current());
    else if (offered !== null && !works && offered !== current()) store(offered);
  };
  if (current() === null) reportToken(false);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useToken(): string | null {
  return useSyncExternalStore(subscribe, current);
}
