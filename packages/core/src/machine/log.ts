/** Events that change an item or a turn in place. */
import type { EventOf } from "../model/event.ts";
import type { ItemPatch } from "../model/item.ts";
import { sameJson } from "../model/json.ts";
import type { TurnDetail } from "../model/thread.ts";
import type { ItemRecord, TurnRecord } from "./records.ts";
import type { World } from "./world.ts";

/** The given fields of `next` that differ from `current`, if there are any. */
export function changes<Patch extends object>(
  current: object | undefined,
  next: object,
  keys: ReadonlySet<string>,
): Patch | undefined {
  let patch: Record<string, unknown> | undefined;
  for (const key in next) {
    const value = (next as Record<string, unknown>)[key];
    if (value === undefined || !keys.has(key)) continue;
    if (current && sameJson(value, (current as Record<string, unknown>)[key])) continue;
    patch ??= {};
    // An adapter may go on changing a list that it keeps, such as a plan's steps.
    patch[key] = Array.isArray(value) && key !== "input" ? value.map(copy) : value;
  }
  return patch as Patch | undefined;
}

function copy(value: unknown): unknown {
  return typeof value === "object" ? { ...value } : value;
}

export function patchItem(world: World, { id, turn }: ItemRecord, patch: ItemPatch): void {
  world.emit({ type: "item.updated", threadId: turn.thread.id, turnId: turn.id, itemId: id, patch });
}

export function appendToItem(
  world: World,
  { id, turn }: ItemRecord,
  field: EventOf<"item.delta">["field"],
  text: string,
  drop: number,
): void {
  // The hottest event, so it is built in its final shape.
  const event: EventOf<"item.delta"> = {
    type: "item.delta",
    threadId: turn.thread.id,
    turnId: turn.id,
    itemId: id,
    field,
    text,
    seq: ++world.seq,
    at: world.at,
  };
  if (drop > 0) event.drop = drop;
  world.options.sink.apply(event);
}

const TURN_DETAIL = new Set<keyof TurnDetail>(["usage", "error", "stopReason", "model", "checkpoint"]);

export function patchTurn(world: World, turn: TurnRecord, detail: TurnDetail): void {
  const patch = changes<TurnDetail>(turn.detail, detail, TURN_DETAIL);
  if (!patch) return;
  if (patch.usage) patch.usage = { ...patch.usage };
  Object.assign(turn.detail, patch);
  world.emit({ type: "turn.updated", threadId: turn.thread.id, turnId: turn.id, patch });
}
