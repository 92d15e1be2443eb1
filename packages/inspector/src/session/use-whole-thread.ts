import { ROOT_THREAD, type SessionState } from "@turnwise/core";
import { useEffect } from "react";
import { useAction } from "../ui/use-action.tsx";
import { useRemote, useViewedSession } from "./context.ts";

/**
 * Whether the loaded pages reach back to the start of a subagent. Pages also hold subagents and running work from
 * before their span, so only a message shows how far back they go.
 */
function reachesStartOf(state: SessionState, threadId: string): boolean {
  const parentId = state.thread(threadId)?.parentItemId;
  const parent = parentId === undefined ? undefined : state.item(parentId);
  if (!parent) return false;
  return state
    .snapshot()
    .threads.some(({ turns }) =>
      turns.some(({ items }) =>
        items.some(({ kind, startedAt }) => (kind === "user" || kind === "assistant") && startedAt < parent.startedAt),
      ),
    );
}

/** Loads earlier pages until all of a subagent's thread is there. Gives the reason if that fails. */
export function useWholeThread(threadId: string): string | undefined {
  const session = useViewedSession();
  const hasEarlier = useRemote((remote) => remote.hasEarlier);
  const { error, run } = useAction();
  useEffect(() => {
    if (!hasEarlier || threadId === ROOT_THREAD) return;
    let wanted = true;
    run(async () => {
      while (wanted && session.hasEarlier && !reachesStartOf(session.state, threadId)) await session.loadEarlier();
    });
    return () => {
      wanted = false;
    };
  }, [session, threadId, hasEarlier, run]);
  return error;
}
