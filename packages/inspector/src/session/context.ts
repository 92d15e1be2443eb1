import type { RemoteSession } from "@turnwise/client";
import type { Capability, Item } from "@turnwise/core";
import { useItem, useRemoteSession, useSession } from "@turnwise/react";
import { createContext, useCallback, useContext, useMemo, useSyncExternalStore } from "react";
import { useAgent, useServer } from "../shell/server.ts";

/** What the reader has opened or closed. Rows can't keep it, since they are unmounted when they scroll away. */
class Folds {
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

interface Viewed {
  session: RemoteSession;
  folds: Folds;
}

export const ViewedContext = createContext<Viewed | undefined>(undefined);

/** Follows a session for as long as the caller is on screen. Leaving doesn't stop its agent. */
export function useViewing(id: string, pageSize: number): { viewed?: Viewed; error?: Error } {
  const { client } = useServer();
  const opener = useMemo(() => ({ open: (each: string) => client.open(each, { pageSize }) }), [client, pageSize]);
  const { session, error } = useRemoteSession(opener, id);
  return { viewed: useMemo(() => session && { session, folds: new Folds() }, [session]), error };
}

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

/**
 * `ready` takes a prompt, as a sleeping session does too. A `stopped` one can be resumed, and an `ended` one can't: its
 * agent kept no conversation, or is not on this server.
 */
export function useStanding(): "recording" | "deleted" | "ready" | "stopped" | "ended" {
  const session = useViewedSession();
  const { status, info } = useSession(session);
  const deleted = useRemote(({ connection }) => connection.error?.code === "not_found");
  const offered = useAgent(info.agent) !== undefined;
  const canResume = useCan()("resume") && info.resumeToken !== undefined;
  if (deleted) return "deleted";
  if (session.readOnly) return "recording";
  if (status === "open" || info.asleep) return "ready";
  return offered && canResume ? "stopped" : "ended";
}

/** Tells what the session's agent can do. A session that was imported may not say, and then the server's agent does. */
export function useCan(): (capability: Capability) => boolean {
  const { agent, capabilities } = useSession(useViewedSession()).info;
  const offered = useAgent(agent)?.capabilities ?? [];
  return (capability) => (capabilities.length > 0 ? capabilities : offered).includes(capability);
}

/** An item as it is drawn: what runs where a recording stops will never be reported to end. */
export function useShownItem(itemId: string | undefined): Item | undefined {
  const session = useViewedSession();
  const item = useItem(session, itemId);
  return session.readOnly && item?.status === "running" ? { ...item, untracked: true } : item;
}

/** Starts the agent, unless it runs. */
export async function ensureRunning(session: RemoteSession): Promise<void> {
  if (session.state.status === "closed") await session.resume();
}

/** Whether the fold `key` is open, and the way to turn it over. */
export function useFold(key: string, openAtFirst = false): [boolean, () => void] {
  const { folds } = useViewed();
  const open = useSyncExternalStore(folds.subscribe, () => folds.get(key)) ?? openAtFirst;
  return [open, () => folds.set(key, !open)];
}
