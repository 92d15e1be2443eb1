/** Where a new item goes, and what it starts as (rules 1, 5, 8 and 9). */
import type { FactOf } from "../contract/fact.ts";
import { type Item, itemFields, sharedFields } from "../model/item.ts";
import { LIMITS } from "../model/limits.ts";
import { markRunning } from "./endings.ts";
import { changes } from "./patches.ts";
import { ItemRecord, ThreadRecord, type TurnRecord } from "./records.ts";
import { isText } from "./status.ts";
import { findTurn, openTurn, unlessRewound } from "./turns.ts";
import type { World } from "./world.ts";

type ItemFact = FactOf<"item"> | FactOf<"text">;

const MACHINE_OWNED = ["output", "stderr", "exitCode", "truncated", "threadId"];

/** The fields that an adapter may set, for each kind. */
export const SETTABLE = Object.fromEntries(
  Object.entries(itemFields).map(([kind, { shape }]) => {
    const own = Object.keys(shape).filter((key) => kind === "tool" || !MACHINE_OWNED.includes(key));
    return [kind, new Set([...own, ...Object.keys(sharedFields)])];
  }),
) as Record<Item["kind"], Set<string>>;

function blank(kind: Item["kind"], id: string, startedAt: number): Item {
  const status = "running";
  switch (kind) {
    case "command":
      return {
        id,
        kind,
        status,
        startedAt,
        command: "",
        output: "",
        exitCode: null,
        truncated: false,
        background: false,
      };
    case "fileChange":
      return { id, kind, status, startedAt, changes: [] };
    case "subagent":
      return { id, kind, status, startedAt, description: "", background: false, threadId: `thread-${id}` };
    case "tool":
      return { id, kind, status, startedAt, name: "" };
    case "plan":
      return { id, kind, status, startedAt, steps: [] };
    case "compaction":
      return { id, kind, status, startedAt };
    case "notice":
      return { id, kind, status, startedAt, level: "info", text: "" };
    default:
      return { id, kind, status, startedAt, text: "" };
  }
}

/** Starts the item that a fact names, unless the fact has to wait for its place. */
export function placeItem(world: World, fact: ItemFact): ItemRecord | undefined {
  const first = world.unplaced.size > 0 ? world.unplaced.get(fact.id) : undefined;
  if (first && first !== fact) return world.wait("item", fact.id, fact);
  const after = typeof fact.after === "string" ? world.items.get(fact.after) : fact.after;
  const turn =
    typeof fact.after === "string" && !after
      ? world.wait("item", fact.after, fact)
      : after && fact.turn === undefined && after.turn.thread.owner
        ? unlessRewound(after)?.turn
        : findTurn(world, fact);
  if (!turn) {
    world.unplaced.set(fact.id, fact);
    return undefined;
  }
  if (fact.kind === "subagent" && turn.thread.depth >= LIMITS.subagentDepth) {
    world.diagnose("limit_exceeded", `Subagents are nested deeper than ${LIMITS.subagentDepth} levels.`);
    return undefined;
  }
  if (first) world.unplaced.delete(fact.id);
  const item = new ItemRecord(world.publicId(fact.id), fact.id, fact.kind, turn);
  world.items.set(fact.id, item);
  startItem(world, item, fact, after === undefined ? turn.last : after?.turn === turn ? after : undefined);
  if (fact.kind === "subagent") {
    item.child = new ThreadRecord(`thread-${item.id}`, item);
    world.emit({ type: "thread.added", threadId: item.child.id, parentItemId: item.id });
    nameThread(world, item.child, fact.id);
    openTurn(world, item.child, "parent", fact.run).cancelled = item.cancelled;
  }
  world.waiting.wake("item", fact.id);
  return item;
}

export function nameThread(world: World, thread: ThreadRecord, key: string): void {
  if (world.threads.has(key)) return;
  world.threads.set(key, thread);
  world.waiting.wake("thread", key);
}

/** Puts a running item in its turn, right after `previous` or else first. */
export function startItem(world: World, record: ItemRecord, fields: object, previous: ItemRecord | undefined): void {
  const { turn, kind, id } = record;
  const item = Object.assign(blank(kind, id, world.at), changes(undefined, fields, SETTABLE[kind]));
  record.background = "background" in item && item.background === true;
  record.untracked = item.untracked === true;
  record.cancelled = turn.cancelled && turn.status === "running" && !record.background && isCall(record);
  link(turn, record, previous);
  markRunning(world, record);
  const event = { type: "item.started" as const, threadId: turn.thread.id, turnId: turn.id, itemId: id, item };
  world.emit(record.next ? { ...event, before: record.next.id } : event);
}

function isCall(item: ItemRecord): boolean {
  return !isText(item) && item.kind !== "user" && item.kind !== "notice" && item.kind !== "plan";
}

function link(turn: TurnRecord, item: ItemRecord, previous: ItemRecord | undefined): void {
  item.next = previous ? previous.next : turn.first;
  if (previous) previous.next = item;
  else turn.first = item;
  if (!item.next) turn.last = item;
}
