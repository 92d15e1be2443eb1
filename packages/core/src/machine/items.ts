/** The facts that start, change and end items (rules 1, 6, 8 and 9). */
import type { Fact, FactOf } from "../contract/fact.ts";
import type { EndStatus, ItemPatch } from "../model/item.ts";
import { endItem, endWithTurn, holdOrEnd, markRunning, release, revise } from "./endings.ts";
import { resumeFeeds } from "./feeds.ts";
import { nameThread, placeItem, SETTABLE } from "./new-item.ts";
import { appendToItem, changes, patchItem } from "./patches.ts";
import type { ItemRecord } from "./records.ts";
import { linkRequests } from "./requests.ts";
import { noteReport, STATEMENTS } from "./status.ts";
import { isRewound, nameTurn, openTurn, spare, unlessRewound } from "./turns.ts";
import type { World } from "./world.ts";

type Ending = Pick<FactOf<"item.end">, "id" | "survived" | "until" | "run" | "error">;

/** The item that a fact is about. If there is none yet, the fact waits for it. */
export function findItem(world: World, fact: Fact & { id: string }): ItemRecord | undefined {
  return unlessRewound(world.items.get(fact.id) ?? world.wait("item", fact.id, fact));
}

export function hasKind(world: World, item: ItemRecord, kind: ItemRecord["kind"]): boolean {
  if (item.kind !== kind) world.diagnose("invalid_fact", `Item ${item.key} is of kind ${item.kind}, not ${kind}.`);
  return item.kind === kind;
}

export function putItem(world: World, fact: FactOf<"item">): void {
  const known = world.items.get(fact.id);
  const item = known ?? placeItem(world, fact);
  if (!item || (known && (isRewound(item.turn) || !hasKind(world, item, fact.kind)))) return;
  if (item.child && fact.kind === "subagent") {
    const { child } = item;
    if (fact.alias !== undefined) nameThread(world, child, fact.alias);
    if (fact.run !== undefined && !child.turns.has(fact.run)) {
      if (child.last && !child.last.named) nameTurn(world, child.last, fact.run);
      else world.wait(`turn of ${child.id}`, fact.run, fact);
    }
    if (fact.run !== undefined && child.turns.get(fact.run) !== child.last) return;
  }
  if (known) update(world, item, fact);
  else linkRequests(world, item);
  if (fact.status) reportEnd(world, item, fact.status, fact);
  if (!known) endIfOver(world, item);
}

export function addText(world: World, fact: FactOf<"text">): void {
  const known = world.items.get(fact.id);
  const item = known ?? placeItem(world, fact);
  if (!item || item.reported || !hasKind(world, item, fact.kind)) return;
  if (item.status !== "running" && isRewound(item.turn)) return;
  if (fact.delta !== "") appendToItem(world, item, "text", fact.delta, 0);
  if (!known) endIfOver(world, item);
}

/** A statement takes no time, and a straggler ends as it would have with its turn. A compaction needs no turn. */
function endIfOver(world: World, item: ItemRecord): void {
  if (item.status !== "running" || item.hold) return;
  if (STATEMENTS.has(item.kind)) endItem(world, item, "completed");
  else if (item.turn.status !== "running" && (item.kind !== "compaction" || item.turn.thread.owner)) {
    endWithTurn(world, item, item.turn.status);
  }
}

function update(world: World, item: ItemRecord, fact: FactOf<"item">): void {
  const current = world.options.sink.item(item.id);
  const patch = changes<ItemPatch>(current, fact, SETTABLE[item.kind]);
  if (!patch) return;
  if (patch.text !== undefined && (current?.kind === "assistant" || current?.kind === "reasoning")) {
    const { text } = patch;
    const fuller = !item.reported || text.length > current.text.length;
    const grows = fuller && text.slice(0, current.text.length) === current.text;
    if (grows) appendToItem(world, item, "text", text.slice(current.text.length), 0);
    if (grows || !fuller) delete patch.text;
  }
  if (item.outlived) delete patch.background;
  if (patch.background !== undefined) item.background = patch.background;
  if (patch.background && item.status === "running") spare(item);
  if (patch.untracked !== undefined && patch.untracked !== item.untracked) {
    item.untracked = patch.untracked;
    if (item.status === "running") world.working += item.untracked ? -1 : 1;
  }
  if (Object.keys(patch).length > 0) patchItem(world, item, patch);
  if (patch.background === false) endIfOver(world, item);
}

export function endReported(world: World, item: ItemRecord, fact: FactOf<"item.end">): void {
  const { child } = item;
  if (child?.last && fact.run !== undefined) {
    if (!child.last.named && !child.turns.has(fact.run)) nameTurn(world, child.last, fact.run);
    const turn = child.turns.get(fact.run) ?? world.wait(`turn of ${child.id}`, fact.run, fact);
    if (turn !== child.last) return;
  }
  const { error } = fact;
  if (error !== undefined && error !== world.options.sink.item(item.id)?.error) patchItem(world, item, { error });
  reportEnd(world, item, fact.status, fact);
}

function reportEnd(world: World, item: ItemRecord, status: EndStatus, { survived, until }: Ending): void {
  noteReport(item, status, survived);
  if (item.status === "running") holdOrEnd(world, item, until);
  else revise(world, item);
  if (item.child) world.waiting.wake("end of", item.key);
}

/** Rule 8's exception: an ended subagent runs again. */
export function rerun(world: World, item: ItemRecord, fact: FactOf<"rerun">): void {
  const { child } = item;
  if (!hasKind(world, item, "subagent") || !child?.last || child.turns.has(fact.run)) return;
  if (item.status === "running" && !item.reported) {
    if (child.last.named) world.wait("end of", item.key, fact);
    else nameTurn(world, child.last, fact.run);
    return;
  }
  release(world, item);
  item.reported = undefined;
  item.survived = item.denied = item.cancelled = false;
  // No turn's end would come for it, so a run that starts after its turn is background work.
  const outlives = item.turn.status !== "running" && !item.background;
  if (outlives) item.background = item.outlived = true;
  markRunning(world, item);
  patchItem(world, item, outlives ? { status: "running", background: true } : { status: "running" });
  openTurn(world, child, "parent", fact.run);
  resumeFeeds(world, item);
}
