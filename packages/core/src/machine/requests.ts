/** Approvals and questions, and what the host's answer means for their items (rule 2). */
import type { FactOf } from "../contract/fact.ts";
import { LIMITS } from "../model/limits.ts";
import { type Outcome, type Request, requestFields } from "../model/request.ts";
import { release, revise } from "./endings.ts";
import { changes } from "./patches.ts";
import type { ItemRecord, RequestRecord } from "./records.ts";
import { unlessRewound } from "./turns.ts";
import type { World } from "./world.ts";

const FIELDS = new Set(Object.keys(requestFields));

export function putRequest(world: World, fact: FactOf<"request">): void {
  const known = world.requests.get(fact.id);
  if (known) {
    if (known.itemKey !== undefined || fact.item === undefined) return;
    known.itemKey = fact.item;
    const item = unlessRewound(world.items.get(fact.item));
    if (known.outcome) enforce(world, fact.item, known.outcome);
    else if (item) attach(world, known, item);
  } else if (world.pending.size < LIMITS.pendingRequests) open(world, fact);
  else {
    world.diagnose("limit_exceeded", `Over ${LIMITS.pendingRequests} requests wait at once, so this one is denied.`);
    const option = fact.options.find(({ kind }) => kind === "deny");
    if (option) world.options.effects?.refuse(fact.id, option);
  }
}

function open(world: World, fact: FactOf<"request">): void {
  const item = fact.item === undefined ? undefined : unlessRewound(world.items.get(fact.item));
  // A request is shown at once even if its thread is unknown, because the agent waits for it.
  const thread = item?.turn.thread ?? (fact.thread === undefined ? world.root : world.threads.get(fact.thread));
  const request = {
    id: `${world.options.nonce ?? "request"}-${world.requests.size + 1}`,
    threadId: (thread ?? world.root).id,
    ...(item && { itemId: item.id }),
    ...changes(undefined, fact, FIELDS),
  } as Request;
  const record = { key: fact.id, request, itemKey: fact.item, turn: thread?.running, outcome: undefined };
  world.requests.set(fact.id, record);
  world.pending.set(request.id, record);
  world.emit({ type: "request.opened", request });
  world.waiting.wake("request", fact.id);
}

export function endRequest(world: World, fact: FactOf<"request.end">): void {
  const record = world.requests.get(fact.id) ?? world.wait("request", fact.id, fact);
  if (!record || record.outcome) return;
  world.closeRequest(record, fact.outcome);
  if (record.itemKey !== undefined) enforce(world, record.itemKey, fact.outcome);
}

/** Connects a new item with requests that came before it. */
export function linkRequests(world: World, item: ItemRecord): void {
  for (const record of world.pending.values()) if (record.itemKey === item.key) attach(world, record, item);
  const verdict = world.verdicts.get(item.key);
  if (!verdict) return;
  world.verdicts.delete(item.key);
  enforce(world, item.key, verdict);
}

function attach(world: World, record: RequestRecord, item: ItemRecord): void {
  record.request = { ...record.request, itemId: item.id, threadId: item.turn.thread.id };
  record.turn = item.turn.thread.running;
  world.emit({ type: "request.updated", request: record.request });
}

function enforce(world: World, itemKey: string, outcome: Outcome): void {
  if (outcome !== "denied" && outcome !== "cancelled") return;
  const item = unlessRewound(world.items.get(itemKey));
  if (!item) world.verdicts.set(itemKey, outcome);
  else if (outcome === "cancelled") item.cancelled ||= !item.reported;
  else {
    // A denied call never runs, and some agents say no more about it.
    item.denied = true;
    if (item.status === "running") release(world, item);
    else revise(world, item);
  }
}
