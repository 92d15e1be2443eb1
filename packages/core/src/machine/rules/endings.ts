/**
 * How turns and items end (rules 1, 2, 4, 5 and 7).
 *
 * An end that the agent reports is first only noted. It takes effect in `settleItem` or `settleTurn` once nothing
 * holds it: an item waits for its feeds and for its child's held foreground items, a turn for its own. `endItem` and
 * `endTurn` don't wait, and end what lies below first.
 */
import type { EndStatus } from "../model/item.ts";
import type { TurnEnd } from "../model/thread.ts";
import { drainFeeds, isDrained } from "./feeds.ts";
import { flushOutput } from "./output.ts";
import { patchItem } from "./patches.ts";
import type { Hold, ItemRecord, ThreadRecord, TurnRecord } from "./records.ts";
import { CHILD_TURN_END, isText, statusOf } from "./status.ts";
import type { World } from "./world.ts";

/** The longest that a file which keeps growing can delay an end. */
const MAX_HOLD_MS = 5000;

export function markRunning(world: World, item: ItemRecord): void {
  item.status = "running";
  item.turn.running.add(item);
  world.running.set(item.id, item);
  if (!item.untracked) world.working++;
}

function beginHold(world: World, item: ItemRecord, until?: string): Hold {
  drainFeeds(world, item);
  return { expiresAt: world.after(MAX_HOLD_MS), foreground: !item.background, until };
}

function stillDraining(world: World, item: ItemRecord, drain: Hold): boolean {
  return drain.expiresAt > world.now && !isDrained(item, drain);
}

/** Ends an item whose end was reported, as soon as nothing holds it. */
export function holdOrEnd(world: World, item: ItemRecord, until: string | undefined): void {
  if (item.hold) item.hold.until ??= until;
  else if (item.feeds || item.child?.running?.holds) {
    item.hold = beginHold(world, item, until);
    world.held.add(item);
    if (item.hold.foreground) item.turn.holds++;
  }
  settleItem(world, item);
}

export function settleItem(world: World, item: ItemRecord): void {
  const drain = item.feeds && world.draining.get(item);
  if (drain && !stillDraining(world, item, drain)) world.draining.delete(item);
  if (item.status !== "running" || !item.reported) return;
  if (!item.hold || (isDrained(item, item.hold) && !item.child?.running?.holds)) release(world, item);
}

/** Ends an item with the status that was reported, and then what waited for it. */
export function release(world: World, item: ItemRecord): void {
  if (item.status !== "running") return;
  endItem(world, item, "interrupted");
  const { turn } = item;
  settleTurn(world, turn);
  if (turn.thread.owner?.hold) settleItem(world, turn.thread.owner);
}

export function settleTurn(world: World, turn: TurnRecord): void {
  if (turn.ending && turn.holds === 0) endTurn(world, turn, turn.ending);
}

/** Makes way for a thread's next turn. */
export function releaseHolds(world: World, thread: ThreadRecord): void {
  for (const item of world.held) if (item.turn.thread === thread) release(world, item);
}

export function endItem(world: World, item: ItemRecord, unreported: EndStatus): void {
  const status = statusOf(item, unreported);
  const childTurn = item.child?.running;
  if (childTurn) endTurn(world, childTurn, CHILD_TURN_END[status]);
  flushOutput(world, item);
  if (item.hold?.foreground) item.turn.holds--;
  if (item.hold) world.held.delete(item);
  const drain = item.feeds && (item.hold ?? beginHold(world, item));
  if (drain && stillDraining(world, item, drain)) world.draining.set(item, drain);
  item.hold = undefined;
  item.status = status;
  item.turn.running.delete(item);
  world.running.delete(item.id);
  if (!item.untracked) world.working--;
  world.emit({ type: "item.ended", threadId: item.turn.thread.id, turnId: item.turn.id, itemId: item.id, status });
}

export function endTurn(world: World, turn: TurnRecord, reported: TurnEnd): void {
  const status = turn.cancelled && !turn.thread.owner ? "interrupted" : reported;
  turn.ending = undefined;
  for (const item of turn.running) endWithTurn(world, item, status);
  for (const record of world.pending.values()) {
    const item = record.itemKey === undefined ? undefined : world.items.get(record.itemKey);
    if (record.turn === turn && item?.status !== "running") world.closeRequest(record, "cancelled");
  }
  turn.status = status;
  if (turn.thread === world.root) world.cancelExpiresAt = undefined;
  world.emit({ type: "turn.ended", threadId: turn.thread.id, turnId: turn.id, status });
}

/** Rule 2, for an item that runs when its turn ends, or that comes after. */
export function endWithTurn(world: World, item: ItemRecord, status: TurnEnd): void {
  if (item.background) return;
  if (item.child && status === "completed" && !item.reported) {
    item.background = item.outlived = true;
    patchItem(world, item, { background: true });
  } else endItem(world, item, isText(item) && status === "completed" ? "completed" : "interrupted");
}

/** Late news of an item that has ended corrects its status in place. */
export function revise(world: World, item: ItemRecord): void {
  if (item.status === "running") return;
  const status = statusOf(item, item.status);
  if (status === item.status) return;
  const turn = item.child?.last;
  if (turn && turn.status !== CHILD_TURN_END[status]) {
    turn.status = CHILD_TURN_END[status];
    world.emit({ type: "turn.updated", threadId: turn.thread.id, turnId: turn.id, patch: { status: turn.status } });
  }
  item.status = status;
  patchItem(world, item, { status });
}

/** Rule 4: background work ends too, the deepest first. */
export function endEverything(world: World): void {
  const depth = (item: ItemRecord): number => item.turn.thread.depth;
  for (const item of [...world.running.values()].sort((a, b) => depth(b) - depth(a))) {
    if (item.status !== "running") continue;
    const { owner } = item.turn.thread;
    const completed = owner ? statusOf(owner, "interrupted") === "completed" : item.turn.ending === "completed";
    endItem(world, item, isText(item) && completed ? "completed" : "interrupted");
  }
  const turn = world.root.running;
  if (turn) endTurn(world, turn, turn.ending ?? "interrupted");
}
