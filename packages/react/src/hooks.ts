import {
  type Item,
  type Request,
  ROOT_THREAD,
  type SessionEvent,
  type SessionSource,
  type SessionState,
  type Snapshot,
  type UnsentPrompt,
} from "@turnwise/core";
import { useCallback } from "react";
import { outlineOf, sameList, shallowEqual, type ThreadOutline } from "./outline.ts";
import { type Read, useReading } from "./use-reading.ts";

/** What is true of a session as a whole. */
export type SessionOverview = Pick<Snapshot, "status" | "idle" | "error" | "info" | "queue">;

const concernsSession = ({ type }: SessionEvent): boolean => type.startsWith("session.") || type.startsWith("prompt.");
const concernsRequests = ({ type }: SessionEvent): boolean => type.startsWith("request.");
const anyEvent = (): boolean => true;

const readSession: Read<SessionOverview> = ({ status, idle, error, info, queue }, previous) => {
  const overview = {
    status,
    idle,
    error,
    info,
    queue: previous && sameList(previous.queue, queue) ? previous.queue : queue,
  };
  return previous && shallowEqual(previous, overview) ? previous : overview;
};
const readRequests: Read<Request[]> = ({ requests }, previous) =>
  previous && sameList(previous, requests) ? previous : requests;
const readUnsent: Read<UnsentPrompt[]> = ({ unsent }, previous) =>
  previous && sameList(previous, unsent) ? previous : unsent;

/** The session's status, info and queued prompts. Nothing that happens inside a thread re-renders the caller. */
export function useSession(source: SessionSource): SessionOverview {
  return useReading(source.state, concernsSession, readSession);
}

/**
 * A thread's turns and the ids of their items: the root's, or a subagent's by its item's `threadId`. The caller
 * re-renders when a turn or an item is added and when a turn changes, never when an item does: draw each with `useItem`.
 */
export function useThread(source: SessionSource, threadId: string = ROOT_THREAD): ThreadOutline | undefined {
  const read = useCallback<Read<ThreadOutline | undefined>>(
    (state, previous) => {
      const thread = state.thread(threadId);
      return thread && outlineOf(thread, previous);
    },
    [threadId],
  );
  return useReading(source.state, `thread ${threadId}`, read);
}

/** One item of any thread, or `undefined` while the session has none with this id. */
export function useItem(source: SessionSource, itemId: string | undefined): Item | undefined {
  const read = useCallback((state: SessionState) => (itemId === undefined ? undefined : state.item(itemId)), [itemId]);
  return useReading(source.state, `item ${itemId}`, read);
}

/** The approvals and questions that wait for an answer, from every thread, oldest first. */
export function useRequests(source: SessionSource): Request[] {
  return useReading(source.state, concernsRequests, readRequests);
}

/** The prompts that no turn took. Prompt with one's `id` to send it again, or withdraw it. */
export function useUnsent(source: SessionSource): UnsentPrompt[] {
  return useReading(source.state, concernsSession, readUnsent);
}

/**
 * Anything else that can be read from the state. `select` runs again after the events for which `concerns` is true, and
 * the caller re-renders if its result is not the same value. If either function is new, `select` runs in that render too.
 *
 * @example
 * const threadCount = (state: SessionState) => state.snapshot().threads.length;
 * const addsThread = (event: SessionEvent) => event.type === "thread.added";
 * const count = useSelector(session, threadCount, addsThread);
 */
export function useSelector<Value>(
  source: SessionSource,
  select: (state: SessionState) => Value,
  concerns: (event: SessionEvent) => boolean = anyEvent,
): Value {
  const read = useCallback((state: SessionState) => select(state), [select]);
  return useReading(source.state, concerns, read);
}
