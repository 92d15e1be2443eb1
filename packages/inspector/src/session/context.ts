import type { RemoteSession } from "@turnwise/client";
import { createContext, useCallback, useContext, useState, useSyncExternalStore } from "react";

export interface Viewed {
  session: RemoteSession;
  /** What the reader has opened or closed. It lives here because rows are unmounted when they scroll away. */
  folds: Map<string, boolean>;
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
  const [choice, setChoice] = useState(folds.get(key));
  const open = choice ?? openAtFirst;
  const toggle = (): void => {
    folds.set(key, !open);
    setChoice(!open);
  };
  return [open, toggle];
}
