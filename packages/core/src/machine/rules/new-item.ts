/** Where a new item goes, and what it starts as (rules 1, 5, 8 and 9). */
import type { FactOf } from "../../contract/fact.ts";
import { type Item, itemFields, sharedFields } from "../../model/item.ts";
import { LIMITS } from "../../model/limits.ts";
import { changes } from "../changes.ts";
import type { Parts } from "../parts.ts";
import { ItemRecord, ThreadRecord, type TurnRecord, unlessRewound } from "../records.ts";
import { isText } from "../status.ts";
import { openTurn } from "./endings.ts";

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
export function placeItem(parts: Parts, fact: ItemFact): ItemRecord | undefined {
  if (parts.items.waitsToStart(fact)) return parts.deferred.until("item", fact.id, fact);
  const after = typeof fact.after === "string" ? parts.items.predecessor(fact.after) : fact.after;
  const turn =
    typeof fact.after === "string" && !after
      ? parts.deferred.until("item", fact.after, fact)
      : after && fact.turn === undefined && after.turn.thread.owner
        ? unlessRewound(after)?.turn
        : turnOf(parts, fact);
  if (!turn) return parts.items.startLater(fact);
  if (fact.kind === "subagent" && turn.thread.depth >= LIMITS.subagentDepth) {
    parts.log.diagnose("limit_exceeded", `Subagents are nested deeper than ${LIMITS.subagentDepth} levels.`);
    return undefined;
  }
  const item = new ItemRecord(parts.prompts.publicId(fact.id), fact.id, fact.kind, turn);
  parts.items.register(item);
  startItem(parts, item, fact, after === undefined ? turn.last : after?.turn === turn ? after : undefined);
  if (fact.kind === "subagent") {
    item.child = new ThreadRecord(`thread-${item.id}`, item);
    parts.log.emit({ type: "thread.added", threadId: item.child.id, parentItemId: item.id });
    parts.turns.nameThread(item.child, fact.id);
    openTurn(parts, item.child, "parent", fact.run).cancelled = item.cancelled;
  }
  parts.deferred.wake("item", fact.id);
  return item;
}

/**
 * A compaction sums up the turns before it, so right after a reopen it joins the last of the stored ones. So does a
 * notice, once it is certain that no new turn will take it.
 */
function turnOf({ turns }: Parts, fact: ItemFact): TurnRecord | undefined {
  const looksBack = fact.kind === "compaction" || (fact.kind === "notice" && turns.closed);
  const betweenTurns = looksBack && fact.thread === undefined && fact.turn === undefined;
  return (betweenTurns ? turns.lastStored() : undefined) ?? turns.find(fact);
}

/** Puts a running item in its turn, right after `previous` or else first. */
export function startItem(parts: Parts, record: ItemRecord, fields: object, previous: ItemRecord | undefined): void {
  const { turn, kind, id } = record;
  const item = Object.assign(blank(kind, id, parts.log.at), changes(undefined, fields, SETTABLE[kind]));
  record.background = "background" in item && item.background === true;
  record.untracked = item.untracked === true;
  record.cancelled = turn.cancelled && turn.status === "running" && !record.background && isCall(record);
  parts.items.start(record, item, previous);
}

function isCall(item: ItemRecord): boolean {
  return !isText(item) && item.kind !== "user" && item.kind !== "notice" && item.kind !== "plan";
}
