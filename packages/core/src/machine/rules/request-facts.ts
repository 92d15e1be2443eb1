/** The facts about approvals and questions, and what the host's answer means for their items (rule 2). */
import type { FactOf } from "../../contract/fact.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Outcome } from "../../model/request.ts";
import type { Parts } from "../parts.ts";
import type { ItemRecord } from "../records.ts";
import { release, revise } from "./endings.ts";

export function putRequest(parts: Parts, fact: FactOf<"request">): void {
  const { requests, items, turns, log } = parts;
  const known = requests.get(fact.id);
  const item = items.shown(fact.item);
  if (known) {
    if (known.itemKey !== undefined || fact.item === undefined) return;
    known.itemKey = fact.item;
    if (known.outcome) applyOutcome(parts, fact.item, known.outcome);
    else if (item) requests.attach(known, item);
  } else if (requests.pending.size < LIMITS.pendingRequests) {
    requests.open(fact, item?.turn.thread ?? turns.thread(fact.thread), item);
    parts.deferred.wake("request", fact.id);
  } else {
    log.diagnose("limit_exceeded", `Over ${LIMITS.pendingRequests} requests wait at once, so this one is denied.`);
    const option = fact.options.find(({ kind }) => kind === "deny");
    if (option) parts.effects?.refuse(fact.id, option);
  }
}

export function endRequest(parts: Parts, fact: FactOf<"request.end">): void {
  const record = parts.requests.get(fact.id) ?? parts.deferred.until("request", fact.id, fact);
  if (!record || record.outcome) return;
  parts.requests.close(record, fact.outcome);
  if (record.itemKey !== undefined) applyOutcome(parts, record.itemKey, fact.outcome);
}

/** Connects a new item with requests that came before it. */
export function linkRequests(parts: Parts, item: ItemRecord): void {
  const { requests } = parts;
  for (const record of requests.pending.values()) if (record.itemKey === item.key) requests.attach(record, item);
  const outcome = requests.takeForItem(item.key);
  if (outcome) applyOutcome(parts, item.key, outcome);
}

function applyOutcome(parts: Parts, itemKey: string, outcome: Outcome): void {
  if (outcome !== "denied" && outcome !== "cancelled") return;
  const item = parts.items.shown(itemKey);
  if (!item) parts.requests.keepForItem(itemKey, outcome);
  else if (outcome === "cancelled") item.cancelled ||= !item.reported;
  else {
    // A denied call never runs, and some agents say no more about it.
    item.denied = true;
    if (item.status === "running") release(parts, item);
    else revise(parts, item);
  }
}
