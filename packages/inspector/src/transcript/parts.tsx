import type { Item } from "@turnwise/core";
import { useRequests, useSession } from "@turnwise/react";
import type { ReactNode } from "react";
import { useFold, useRemote, useViewedSession } from "../session/context.ts";
import { Ansi } from "../text/ansi.tsx";
import { formatDuration, plural } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { WaitsTag } from "../ui/status.tsx";
import { Failed, useAction } from "../ui/use-action.tsx";
import { useClock } from "../ui/use-clock.ts";

interface Timed {
  startedAt: number;
  endedAt?: number;
  untracked?: boolean;
}

/** How long something took, or has taken so far. Nothing for what took less than `least` milliseconds. */
export function Elapsed({
  of: { startedAt, endedAt, untracked },
  least = 0,
}: {
  of: Timed;
  least?: number;
}): ReactNode {
  const { readOnly } = useViewedSession();
  const ticking = endedAt === undefined && !untracked && !readOnly;
  const now = useClock(ticking, 1000);
  if (endedAt === undefined && !ticking) return null;
  const ms = endedAt === undefined ? Math.floor((now - startedAt) / 1000) * 1000 : endedAt - startedAt;
  return ms > least && <span className="elapsed">{formatDuration(ms)}</span>;
}

/** Says so while a request is about this item. */
export function Waiting({ itemId }: { itemId: string }): ReactNode {
  const session = useViewedSession();
  const requests = useRequests(session);
  return !session.readOnly && requests.some((request) => request.itemId === itemId) && <WaitsTag />;
}

/** Stops a subagent or a background command, where the agent can. */
export function StopButton({ item, label }: { item: Item; label: string }): ReactNode {
  const session = useViewedSession();
  const { info } = useSession(session);
  const action = useAction();
  if (item.status !== "running" || session.readOnly || !info.capabilities.includes("stop")) return null;
  return (
    <>
      <Failed action={action} />
      <button
        type="button"
        className="quiet small"
        aria-label={`Stop ${label}`}
        disabled={action.busy}
        onClick={() => action.run(() => session.stop(item.id))}
      >
        Stop
      </button>
    </>
  );
}

interface FoldProps {
  id: string;
  mark: ReactNode;
  head: ReactNode;
  /** Drawn only while the fold is open. Without it, the head is a plain line. */
  children?: ReactNode;
}

/** One line that opens to show more. */
export function Fold({ id, mark, head, children }: FoldProps): ReactNode {
  const [open, toggle] = useFold(id);
  if (!children) {
    return (
      <div className="line">
        {mark}
        {head}
      </div>
    );
  }
  return (
    <>
      <button type="button" className="line" aria-expanded={open} onClick={toggle}>
        {mark}
        {head}
        <Icon name="chevron" />
      </button>
      {open && <div className="fold-body">{children}</div>}
    </>
  );
}

const TAIL_LINES = 8;
const TAIL_CHARACTERS = 2000;

function tailOf(text: string): string {
  const lines = text.slice(-TAIL_CHARACTERS).split("\n");
  if (text.length <= TAIL_CHARACTERS && lines.length <= TAIL_LINES + 2) return text;
  // The first piece may begin in the middle of a line.
  return lines
    .slice(lines.length > 1 ? 1 : 0)
    .slice(-TAIL_LINES)
    .join("\n");
}

/** The end of what a program printed, and all of it on request. */
export function Output({ id, text, stream }: { id: string; text: string; stream?: "stderr" }): ReactNode {
  const [whole, toggle] = useFold(`${stream ?? "output"} ${id}`);
  const all = text.trimEnd();
  if (!all) return null;
  const tail = tailOf(all);
  return (
    <>
      {tail.length < all.length && (
        <button type="button" className="reveal" aria-expanded={whole} onClick={toggle}>
          {whole ? `Show the last ${plural(TAIL_LINES, "line")}` : "Show earlier output"}
        </button>
      )}
      <pre className="output" data-stream={stream}>
        <Ansi text={whole ? all : tail} />
      </pre>
    </>
  );
}

/** Fetches an item's body, if the server left it out of the page. */
export function LoadBody({ item }: { item: Item }): ReactNode {
  const itemId = item.id;
  const session = useViewedSession();
  const size = useRemote((remote) => remote.omitted(itemId));
  const [whole, toggle] = useFold(`output ${itemId}`);
  const action = useAction();
  if (size === undefined) return null;
  const load = async (): Promise<void> => {
    await session.loadOutput(itemId);
    if (!whole) toggle();
  };
  return (
    <>
      <button
        type="button"
        className="reveal"
        aria-expanded={false}
        disabled={action.busy}
        onClick={() => action.run(load)}
      >
        {item.kind === "command" && item.truncated ? "Load the part that was kept" : "Load all of it"}
      </button>
      <Failed action={action} />
    </>
  );
}
