/** Hooks for `@turnwise/client`. They name only the methods that they call, so this package doesn't depend on it. */
import type { SessionEvent, SessionSource, SessionState } from "@turnwise/core";
import { useCallback, useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { useSelector } from "./hooks.ts";
import { type Loading, useLoading } from "./use-loading.ts";

const RETRY_MS = 1000;
const TRANSIENT = ["unreachable", "shutting_down", "store_error"];
const NOT_LOADED = { sessions: [], hasMore: false, loaded: false, connection: { status: "connecting" }, loadMore() {} };

/**
 * Follows a session for as long as the component is mounted. The result is empty while it opens. While the server
 * can't be reached, `error` says so and the hook keeps trying.
 */
export function useRemoteSession<Session extends { detach(): void }>(
  client: { open(id: string): Promise<Session> },
  id: string | undefined,
): { session?: Session; error?: Error } {
  const [result, setResult] = useState<{ client: object; id: string; session?: Session; error?: Error }>();
  useEffect(() => {
    if (id === undefined) return;
    let wanted = true;
    let opened: Session | undefined;
    let retry: ReturnType<typeof setTimeout> | undefined;
    const open = (): unknown =>
      client.open(id).then(
        (session) => {
          opened = session;
          if (wanted) setResult({ client, id, session });
          else session.detach();
        },
        (error) => {
          if (!wanted) return;
          setResult({ client, id, error });
          if (TRANSIENT.includes(error?.code)) retry = setTimeout(open, RETRY_MS);
        },
      );
    open();
    return () => {
      wanted = false;
      clearTimeout(retry);
      opened?.detach();
      setResult(undefined);
    };
  }, [client, id]);
  const own = result?.client === client && result.id === id ? result : undefined;
  return useMemo(() => ({ session: own?.session, error: own?.error }), [own]);
}

/** The sessions, kept up to date with their status, waiting requests and totals. `options` may be a new object each time. */
export function useSessionList<Options, View extends { loaded: boolean }>(
  client: {
    watchList(options?: Options): {
      current: View;
      subscribe(listener: () => void): unknown;
      loadMore(): void;
      detach(): void;
    };
  },
  options?: NoInfer<Options>,
): View & { loadMore(): void } {
  type Result = View & { loadMore(): void };
  const query = JSON.stringify(options ?? {});
  const [shown, setShown] = useState<{ client: object; result: Result }>();
  useEffect(() => {
    const list = client.watchList(JSON.parse(query));
    let wanted = true;
    list.subscribe(() => {
      const result = { ...list.current, loadMore: list.loadMore };
      // The last query's sessions stay until the new one's arrive, so that typing a search doesn't blank the list.
      const keep = (last: typeof shown): object | undefined =>
        !result.loaded && last?.client === client && "sessions" in last.result
          ? { sessions: last.result.sessions }
          : undefined;
      if (wanted) setShown((last) => ({ client, result: { ...result, ...keep(last) } }));
    });
    return () => {
      wanted = false;
      list.detach();
    };
  }, [client, query]);
  return shown?.client === client ? shown.result : (NOT_LOADED as unknown as Result);
}

/** How a remote session's events are arriving. */
export function useConnection<Connection>(session: {
  connection: Connection;
  watch(listener: () => void): () => void;
}): Connection {
  const subscribe = useCallback((listener: () => void) => session.watch(listener), [session]);
  const read = (): Connection => session.connection;
  return useSyncExternalStore(subscribe, read, read);
}

/** Whether an agent is installed and logged in, with its models and modes. With no agent, nothing is asked. */
export function useProbe<Probe>(
  client: { probe(agent: string): Promise<Probe> },
  agent: string | undefined,
): Loading<Probe> {
  return useLoading(useMemo(() => (agent === undefined ? undefined : () => client.probe(agent)), [client, agent]));
}

const mayChangeFiles = ({ type }: SessionEvent): boolean => type === "turn.updated" || type === "turns.rewound";

/** One turn's changes on disk, or the whole session's. They are fetched again when a turn's `changes` do. */
export function useDiff<File>(
  session: SessionSource & { diff(turnId?: string): Promise<File[]> },
  turnId?: string,
): Loading<File[]> {
  const readVersion = useCallback(
    (state: SessionState) => {
      const turns = turnId === undefined ? state.thread()?.turns : [state.turn(turnId)];
      return JSON.stringify(turns?.flatMap((turn) => turn?.changes ?? []));
    },
    [turnId],
  );
  const load = useCallback(() => session.diff(turnId), [session, turnId]);
  return useLoading(load, useSelector(session, readVersion, mayChangeFiles));
}
