import { ROOT_THREAD, type SessionState } from "@turnwise/core";
import { useThread } from "@turnwise/react";
import { type ReactNode, useEffect, useRef } from "react";
import { Elapsed, StopButton } from "../transcript/parts.tsx";
import { Icon } from "../ui/icon.tsx";
import { StatusMark, StatusWord, shownStatus } from "../ui/status.tsx";
import { Problem } from "../ui/use-action.tsx";
import { useRemote, useShownItem, useViewedSession } from "./context.ts";
import { useWholeThread } from "./use-whole-thread.ts";

interface Props {
  threadId: string;
  onPick(threadId: string, turnId?: string): void;
}

function placeOf(state: SessionState, itemId: string | undefined): [threadId: string, turnId?: string] {
  for (const thread of state.snapshot().threads) {
    const turn = thread.turns.find(({ items }) => items.some((item) => item.id === itemId));
    if (turn) return [thread.id, turn.id];
  }
  return [ROOT_THREAD];
}

/** Names the subagent whose thread is on screen, and leads back to the turn that started it. */
export function ThreadBar({ threadId, onPick }: Props): ReactNode {
  const session = useViewedSession();
  const item = useShownItem(useThread(session, threadId)?.parentItemId);
  const problem = useWholeThread(threadId);
  const loading = useRemote((remote) => remote.hasEarlier);
  const back = useRef<HTMLButtonElement>(null);
  // The link that led here went away with the parent's transcript, and the focus with it.
  useEffect(() => {
    if (threadId && document.activeElement === document.body) back.current?.focus();
  }, [threadId]);

  return (
    <section className="thread-bar" aria-label="Subagent">
      <button
        ref={back}
        type="button"
        className="quiet small"
        onClick={() => onPick(...placeOf(session.state, item?.id))}
      >
        <Icon name="back" /> Back
      </button>
      {item?.kind === "subagent" ? (
        <>
          <StatusMark status={shownStatus(item)} />
          <h2>{item.description || "Subagent"}</h2>
          <span className="card-facts">
            {item.agentType && <span className="wide-only">{item.agentType}</span>}
            <StatusWord status={shownStatus(item)} />
            <Elapsed of={item} />
            <StopButton item={item} label={item.description} />
          </span>
        </>
      ) : (
        <h2>{loading ? "Loading…" : "This session has no such thread."}</h2>
      )}
      <Problem message={problem} />
    </section>
  );
}
