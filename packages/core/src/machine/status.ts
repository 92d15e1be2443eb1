/** Which of several accounts of an item's end is the true one (rules 2 and 13). */
import type { EndStatus, Item } from "../model/item.ts";
import type { TurnEnd } from "../model/thread.ts";
import type { ItemRecord, TurnRecord } from "./records.ts";

const WEIGHT: Record<EndStatus, number> = { completed: 0, failed: 1, interrupted: 2, declined: 3 };

/** How a child's turn ends, given its subagent's status. */
export const CHILD_TURN_END: Record<EndStatus, TurnEnd> = {
  completed: "completed",
  failed: "failed",
  interrupted: "interrupted",
  declined: "interrupted",
};

/** Kinds for which no work runs, so they end as they start. */
export const STATEMENTS: ReadonlySet<Item["kind"]> = new Set(["user", "notice", "plan"]);

export function isText({ kind }: ItemRecord): boolean {
  return kind === "assistant" || kind === "reasoning";
}

/** Takes in one more report. The result doesn't depend on their order. */
export function noteReport(item: ItemRecord, status: EndStatus, survived = false): void {
  const earlier = item.reported;
  const outranks = survived === item.survived ? !earlier || WEIGHT[status] > WEIGHT[earlier] : survived;
  if (outranks) item.reported = status;
  item.survived ||= survived;
}

/** The item's status if it ends now. `unreported` is for one of which nothing is known. */
export function statusOf(item: ItemRecord, unreported: EndStatus): EndStatus {
  if (item.denied) return "declined";
  if (item.exit) return item.exit.code !== 0 || item.reported === "failed" ? "failed" : "completed";
  if (item.cancelled && !item.survived) return "interrupted";
  return item.reported ?? unreported;
}

export function markCancelled(turn: TurnRecord): void {
  turn.cancelled = true;
  for (const item of turn.running) {
    if (item.background || item.reported || isText(item)) continue;
    item.cancelled = true;
    if (item.child?.running) markCancelled(item.child.running);
  }
}

/** An item that turns out to be background work was not cancelled with its turn. */
export function uncancel(item: ItemRecord): void {
  item.cancelled = false;
  const turn = item.child?.running;
  if (!turn?.cancelled) return;
  turn.cancelled = false;
  for (const each of turn.running) uncancel(each);
}
