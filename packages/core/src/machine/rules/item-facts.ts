/** The facts that start, change and end items (rules 1, 6, 8 and 9). */
import type { FactOf } from "../../contract/fact.ts";
import type { EndStatus, ItemPatch } from "../../model/item.ts";
import { changes } from "../changes.ts";
import type { Parts } from "../parts.ts";
import { type ItemRecord, isRewound } from "../records.ts";
import { noteReport, STATEMENTS, uncancel } from "../status.ts";
import { endItem, endWithTurn, holdOrEnd, openTurn, release, revise } from "./endings.ts";
import { placeItem, SETTABLE } from "./new-item.ts";
import { linkRequests } from "./request-facts.ts";

type Ending = Pick<FactOf<"item.end">, "id" | "survived" | "until" | "run" | "error">;

export function hasKind(parts: Parts, item: ItemRecord, kind: ItemRecord["kind"]): boolean {
  if (item.kind !== kind) parts.log.diagnose("invalid_fact", `Item ${item.key} is of kind ${item.kind}, not ${kind}.`);
  return item.kind === kind;
}

export function putItem(parts: Parts, fact: FactOf<"item">): void {
  const known = parts.items.get(fact.id);
  const item = known ?? placeItem(parts, fact);
  if (!item || (known && (isRewound(item.turn) || !hasKind(parts, item, fact.kind)))) return;
  if (item.child && fact.kind === "subagent") {
    const { child } = item;
    if (fact.alias !== undefined) parts.turns.nameThread(child, fact.alias);
    if (fact.run !== undefined && !child.turns.has(fact.run)) {
      if (child.last && !child.last.named) parts.turns.name(child.last, fact.run);
      else parts.deferred.until(`turn of ${child.id}`, fact.run, fact);
    }
    if (fact.run !== undefined && child.turns.get(fact.run) !== child.last) return;
  }
  if (known) update(parts, item, fact);
  else linkRequests(parts, item);
  if (fact.status) reportEnd(parts, item, fact.status, fact);
  if (!known) endIfOver(parts, item);
}

export function addText(parts: Parts, fact: FactOf<"text">): void {
  const known = parts.items.get(fact.id);
  const item = known ?? placeItem(parts, fact);
  if (!item || item.reported || !hasKind(parts, item, fact.kind)) return;
  if (item.status !== "running" && isRewound(item.turn)) return;
  if (fact.delta !== "") parts.log.appendToItem(item, "text", fact.delta, 0);
  if (!known) endIfOver(parts, item);
}

/** A statement ends as it starts, and a straggler ends as it would have with its turn. A compaction needs no turn. */
function endIfOver(parts: Parts, item: ItemRecord): void {
  if (item.status !== "running" || item.hold) return;
  if (STATEMENTS.has(item.kind)) endItem(parts, item, "completed");
  else if (item.turn.status !== "running" && (item.kind !== "compaction" || item.turn.thread.owner)) {
    endWithTurn(parts, item, item.turn.status);
  }
}

function update(parts: Parts, item: ItemRecord, fact: FactOf<"item">): void {
  const current = parts.log.item(item.id);
  const patch = changes<ItemPatch>(current, fact, SETTABLE[item.kind]);
  if (!patch) return;
  if (patch.text !== undefined && (current?.kind === "assistant" || current?.kind === "reasoning")) {
    const { text } = patch;
    const fuller = !item.reported || text.length > current.text.length;
    const grows = fuller && text.slice(0, current.text.length) === current.text;
    if (grows) parts.log.appendToItem(item, "text", text.slice(current.text.length), 0);
    if (grows || !fuller) delete patch.text;
  }
  if (current?.kind === "tool" && current.output && patch.output?.startsWith(current.output)) {
    parts.log.appendToItem(item, "output", patch.output.slice(current.output.length), 0);
    delete patch.output;
  }
  if (item.keepsError) delete patch.error;
  if (item.outlived) delete patch.background;
  if (patch.background !== undefined) item.background = patch.background;
  if (patch.background && item.status === "running") uncancel(item);
  if (patch.untracked !== undefined) parts.items.setUntracked(item, patch.untracked);
  if (Object.keys(patch).length > 0) parts.log.patchItem(item, patch);
  if (patch.background === false) endIfOver(parts, item);
}

export function endReported(parts: Parts, item: ItemRecord, fact: FactOf<"item.end">): void {
  const { child } = item;
  if (child?.last && fact.run !== undefined) {
    if (!child.last.named && !child.turns.has(fact.run)) parts.turns.name(child.last, fact.run);
    const turn = parts.turns.named(child, fact.run, fact);
    if (turn !== child.last) return;
  }
  const { error } = fact;
  if (error !== undefined && !item.keepsError && error !== parts.log.item(item.id)?.error)
    parts.log.patchItem(item, { error });
  reportEnd(parts, item, fact.status, fact);
}

function reportEnd(parts: Parts, item: ItemRecord, status: EndStatus, { survived, until }: Ending): void {
  noteReport(item, status, survived);
  if (item.status === "running") holdOrEnd(parts, item, until);
  else revise(parts, item);
  if (item.child) parts.deferred.wake("end of", item.key);
}

/** Rule 8's exception: an ended subagent runs again. */
export function rerun(parts: Parts, item: ItemRecord, fact: FactOf<"rerun">): void {
  const { child } = item;
  if (!hasKind(parts, item, "subagent") || !child?.last || child.turns.has(fact.run)) return;
  if (item.status === "running" && !item.reported) {
    if (child.last.named) parts.deferred.until("end of", item.key, fact);
    else parts.turns.name(child.last, fact.run);
    return;
  }
  release(parts, item);
  item.reported = undefined;
  item.survived = item.denied = item.cancelled = false;
  // No turn's end would come for it, so a run that starts after its turn is background work.
  const outlives = item.turn.status !== "running" && !item.background;
  if (outlives) item.background = item.outlived = true;
  parts.items.markRunning(item);
  parts.log.patchItem(item, outlives ? { status: "running", background: true } : { status: "running" });
  openTurn(parts, child, "parent", fact.run);
  parts.feeds.resume(item);
}
