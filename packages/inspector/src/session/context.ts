import type { RemoteSession } from "@turnwise/client";
import { createContext, useCallback, useContext, useSyncExternalStore } from "react";

/** What the reader has opened or closed. Rows can't keep it, since they are unmounted when they scroll away. */
export class Folds {
  readonly #open = new Map<string, boolean>();
  readonly #listeners = new Set<() => void>();

  get(key: string): boolean | undefined {
    return this.#open.get(key);
  }

  set(key: string, open: boolean): void {
    this.#open.set(key, open);
    for (const listener of this.#listeners) listener();
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };
}

export interface Viewed {
  session: RemoteSession;
  folds: Folds;
}

export const ViewedContext = createContext<Viewed | undefined>(undefined);

function useViewed(): Viewed {
  const viewed = useContext(ViewedContext);
  if (!viewed) throw new Error("This component must be inside a SessionView.");
  return viewed;
}

export function useViewedSession(): RemoteSession {
  return useViewed().session;
}

/** Something about the session that is no part of its state: the connection, or how much of it is loaded. */
export function useRemote<Value>(read: (session: RemoteSession) => Value): Value {
  const session = useViewedSession();
  const subscribe = useCallback((notify: () => void) => session.watch(notify), [session]);
  return useSyncExternalStore(subscribe, () => read(session));
}

/** Whether the fold `key` is open, and the way to turn it over. */
export function useFold(key: string, openAtFirst = false): [boolean, () => void] {
  const { folds } = useViewed();
  const open = useSyncExternalStore(folds.subscribe, () => folds.get(key)) ?? openAtFirst;
  return [open, () => folds.set(key, !open)];
}
