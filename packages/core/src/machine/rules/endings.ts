/**
 * How turns and items end (rules 1, 2, 4, 5 and 7).
 *
 * An end that the agent reports is first only noted. It takes effect once nothing holds it: an item waits for its
 * feeds and for its child's held foreground items, a turn for its own. `endItem` and `endTurn` don't wait, and end
 * what lies below first.
 */
import type { EndStatus } from "../../model/item.ts";
import type { Turn, TurnEnd } from "../../model/thread.ts";
import { isDrained } from "../feeds.ts";
import type { Parts } from "../parts.ts";
import type { ItemRecord, ThreadRecord, TurnRecord } from "../records.ts";
import { CHILD_TURN_END, isText, statusOf } from "../status.ts";
import { flushOutput } from "./output.ts";

/** Ends an item whose end was reported, as soon as nothing holds it. */
export function holdOrEnd(parts: Parts, item: ItemRecord, until: string | undefined): void {
  if (item.hold) item.hold.until ??= until;
  else if (item.feeds || item.child?.running?.holds) parts.feeds.hold(item, until);
  endItemUnlessHeld(parts, item);
}

export function endItemUnlessHeld(parts: Parts, item: ItemRecord): void {
  parts.feeds.endDrainIfDone(item);
  if (item.status !== "running" || !item.reported) return;
  if (!item.hold || (isDrained(item, item.hold) && !item.child?.running?.holds)) release(parts, item);
}

/** Ends an item with the status that was reported, and then what waited for it. */
export function release(parts: Parts, item: ItemRecord): void {
  if (item.status !== "running") return;
  endItem(parts, item, "interrupted");
  const { turn } = item;
  endTurnUnlessHeld(parts, turn);
  if (turn.thread.owner?.hold) endItemUnlessHeld(parts, turn.thread.owner);
}

export function endTurnUnlessHeld(parts: Parts, turn: TurnRecord): void {
  if (!turn.ending || turn.holds > 0 || turn.awaitsCheck) return;
  if (turn.check && turn.ending === "completed" && !turn.cancelled && !turn.failure) {
    endContents(parts, turn, "completed");
    turn.awaitsCheck = true;
    turn.check();
  } else endTurn(parts, turn, turn.ending);
}

/** Ends what still runs or is held in a thread, and starts its next turn. One that awaits a check goes on instead. */
export function openTurn(parts: Parts, thread: ThreadRecord, origin: Turn["origin"], key?: string): TurnRecord {
  for (const item of parts.feeds.held) if (item.turn.thread === thread) release(parts, item);
  if (thread.running?.awaitsCheck) return parts.turns.continue(thread.running, key);
  if (thread.running) endTurn(parts, thread.running, "interrupted");
  return parts.turns.start(thread, origin, key);
}

export function endItem(parts: Parts, item: ItemRecord, unreported: EndStatus): void {
  const status = statusOf(item, unreported);
  const childTurn = item.child?.running;
  if (childTurn) endTurn(parts, childTurn, CHILD_TURN_END[status]);
  flushOutput(parts, item);
  parts.feeds.dropHold(item);
  parts.items.end(item, status);
}

export function endTurn(parts: Parts, turn: TurnRecord, reported: TurnEnd): void {
  const stopped = turn.awaitsCheck || (turn.cancelled && !turn.thread.owner);
  const status = stopped ? "interrupted" : reported;
  turn.ending = undefined;
  endContents(parts, turn, status);
  if (turn.failure) parts.turns.patch(turn, { error: turn.failure });
  parts.turns.end(turn, turn.failure ? "failed" : status);
}

function endContents(parts: Parts, turn: TurnRecord, status: TurnEnd): void {
  const { items, requests } = parts;
  for (const item of turn.running) endWithTurn(parts, item, status);
  for (const record of requests.pending.values()) {
    const item = record.itemKey === undefined ? undefined : items.get(record.itemKey);
    if (record.turn === turn && item?.status !== "running") requests.close(record, { outcome: "cancelled" });
  }
}

/** Rule 2, for an item that runs when its turn ends, or that comes after. */
export function endWithTurn(parts: Parts, item: ItemRecord, status: TurnEnd): void {
  if (item.background) return;
  if (item.child && status === "completed" && !item.reported) {
    item.background = item.outlived = true;
    parts.log.patchItem(item, { background: true });
  } else endItem(parts, item, isText(item) && status === "completed" ? "completed" : "interrupted");
}

/** Late news of an item that has ended corrects its status in place. */
export function revise({ items, turns }: Parts, item: ItemRecord): void {
  if (item.status === "running") return;
  const status = statusOf(item, item.status);
  if (status === item.status) return;
  if (item.child?.last) turns.revise(item.child.last, CHILD_TURN_END[status]);
  items.revise(item, status);
}

/** Rule 4: background work ends too, the deepest first. */
export function endEverything(parts: Parts): void {
  const depth = (item: ItemRecord): number => item.turn.thread.depth;
  for (const item of [...parts.items.running.values()].sort((a, b) => depth(b) - depth(a))) {
    if (item.status !== "running") continue;
    const { owner } = item.turn.thread;
    const completed = owner ? statusOf(owner, "interrupted") === "completed" : item.turn.ending === "completed";
    endItem(parts, item, isText(item) && completed ? "completed" : "interrupted");
  }
  const turn = parts.turns.root.running;
  if (turn) endTurn(parts, turn, turn.ending ?? "interrupted");
}
