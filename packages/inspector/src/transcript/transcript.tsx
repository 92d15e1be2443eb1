import { ROOT_THREAD } from "@turnwise/core";
import type { TurnOutline } from "@turnwise/react";
import { type KeyboardEvent, type ReactElement, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { useRemote, useViewedSession } from "../session/context.ts";
import { Icon } from "../ui/icon.tsx";
import { Problem, useAction } from "../ui/use-action.tsx";
import { ItemRow } from "./item-row.tsx";
import { type Row, rowsOf } from "./rows.ts";
import { TurnEnd, TurnStart } from "./turn-rows.tsx";
import { useFollow } from "./use-follow.ts";

/** The page before is fetched when the reader is this many pixels from the top. */
const LOAD_AHEAD = 1500;

interface Props {
  threadId: string;
  turns: TurnOutline[];
  /** A turn to scroll to, or with none, the end. Each new object is a new request. */
  target: { turnId?: string } | undefined;
  /** Hears which turn is being read, or `undefined` at the end. */
  onReading(turnId: string | undefined): void;
}

function drawRow(row: Row, threadId: string): ReactElement {
  if (row.kind === "item") return <ItemRow key={row.key} itemId={row.itemId} turn={row.turn} />;
  return row.kind === "start" ? (
    <TurnStart key={row.key} turn={row.turn} />
  ) : (
    <TurnEnd key={row.key} threadId={threadId} turn={row.turn} />
  );
}

/** Whether the last change put rows above the one at `topIndex`, in which case the position is kept from the bottom. */
function usePrepended(rows: Row[], topIndex: () => number): boolean {
  const [seen, setSeen] = useState({ rows, prepended: false });
  if (seen.rows === rows) return seen.prepended;
  // A turn's first row stays where it is when the page before brings more of that turn.
  const index = topIndex() + 1;
  const anchor = seen.rows[index];
  const prepended =
    anchor?.kind !== "end" && anchor !== undefined && rows.findIndex(({ key }) => key === anchor.key) > index;
  setSeen({ rows, prepended });
  return prepended;
}

/** One thread's items, of which only those near the viewport are in the document. */
export function Transcript({ threadId, turns, target, onReading }: Props): ReactNode {
  const session = useViewedSession();
  // A subagent's thread is loaded whole when it is entered.
  const hasEarlier = useRemote((remote) => remote.hasEarlier) && threadId === ROOT_THREAD;
  const rows = useMemo(() => turns.flatMap(rowsOf), [turns]);
  const scroller = useRef<HTMLElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const prepended = usePrepended(rows, () => list.current?.findItemIndex(list.current.scrollOffset) ?? 0);
  const { following, follow } = useFollow(scroller);
  const [nearTop, setNearTop] = useState(true);
  const earlier = useAction();

  const reached = useRef<Props["target"]>(undefined);
  useEffect(() => {
    if (!target || target === reached.current) return;
    const toEnd = target.turnId === undefined;
    const index = rows.findIndex((row) => row.turn.id === target.turnId);
    if (index < 0 && !toEnd) return;
    reached.current = target;
    follow(toEnd);
    if (!toEnd) list.current?.scrollToIndex(index);
  }, [target, rows, follow]);

  useEffect(() => {
    if (following) onReading(undefined);
  }, [following, onReading]);

  const wanted = hasEarlier && nearTop && !following;
  useEffect(() => {
    if (wanted && !earlier.busy && !earlier.error) earlier.run(() => session.loadEarlier());
  }, [wanted, earlier.busy, earlier.error, earlier.run, session]);

  const onScroll = (offset: number): void => {
    setNearTop(offset < LOAD_AHEAD);
    if (!following && list.current) onReading(rows[list.current.findItemIndex(offset + 40)]?.turn.id);
  };

  // The browser's own glide to either end stops short, as the rows on the way get their real heights.
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== event.currentTarget || (event.key !== "Home" && event.key !== "End")) return;
    event.preventDefault();
    follow(event.key === "End");
    if (event.key === "Home") event.currentTarget.scrollTop = 0;
  };

  return (
    <div className="transcript-frame">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the keyboard's focus */}
      <section className="transcript" ref={scroller} aria-label="Transcript" tabIndex={0} onKeyDown={onKeyDown}>
        <Virtualizer ref={list} data={rows} shift={prepended} bufferSize={400} onScroll={onScroll}>
          {(row) => drawRow(row, threadId)}
        </Virtualizer>
      </section>
      {rows.length === 0 && !hasEarlier && <p className="transcript-empty">Nothing has been said yet.</p>}
      {hasEarlier && nearTop && (
        <div className="float float-top">
          <button type="button" disabled={earlier.busy} onClick={() => earlier.run(() => session.loadEarlier())}>
            {earlier.busy ? "Loading earlier turns…" : "Load earlier turns"}
          </button>
          <Problem message={earlier.error} />
        </div>
      )}
      {!following && (
        <div className="float float-bottom">
          <button type="button" onClick={() => follow(true)}>
            <Icon name="down" /> Latest
          </button>
        </div>
      )}
    </div>
  );
}
