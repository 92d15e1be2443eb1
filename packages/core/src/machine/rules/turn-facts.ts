/** The facts that open, describe, end and remove turns (rules 1 and 3). */
import type { FactOf } from "../../contract/fact.ts";
import type { TurnDetail } from "../../model/thread.ts";
import type { Parts } from "../parts.ts";
import type { PromptRecord } from "../prompts.ts";
import { ItemRecord, isRewound, type TurnRecord } from "../records.ts";
import { endItem, endTurn, endTurnUnlessHeld, openTurn } from "./endings.ts";
import { startItem } from "./new-item.ts";

export function takePrompt(parts: Parts, fact: FactOf<"prompt.taken">): void {
  const { prompts, turns } = parts;
  const prompt = prompts.claim(fact);
  if (!prompt) return;
  const item = addPrompt(parts, prompt, turns.live ?? openTurn(parts, turns.root, "user"));
  parts.items.registerPrompt(fact.id, item);
}

export function addPrompt(parts: Parts, prompt: PromptRecord, turn: TurnRecord): ItemRecord {
  const item = new ItemRecord(prompt.id, prompt.id, prompt.notice ? "notice" : "user", turn);
  parts.prompts.markTaken(prompt, turn.id);
  startItem(parts, item, { code: prompt.notice, ...prompt.content }, turn.last);
  endItem(parts, item, "completed");
  return item;
}

export function startTurn(parts: Parts, { id, origin }: FactOf<"turn.start">): void {
  const { root, live } = parts.turns;
  if (id !== undefined && root.turns.has(id)) return;
  if (!live || (id !== undefined && live.named)) openTurn(parts, root, origin, id);
  else if (id !== undefined) parts.turns.name(live, id);
}

export function describeTurn({ turns }: Parts, turn: TurnRecord, detail: TurnDetail): void {
  if (detail.usage) turn.hasTotalUsage = true;
  turns.patch(turn, detail);
}

export function reportTurnEnd(parts: Parts, fact: FactOf<"turn.end">): void {
  const { turns } = parts;
  const { root, live } = turns;
  if (fact.id !== undefined && !root.turns.has(fact.id) && live && !live.named) turns.name(live, fact.id);
  const turn = fact.id === undefined ? root.last : turns.named(root, fact.id, fact);
  if (!turn || turn.rewound) return;
  // An agent's complaint about our own cancel is no failure of the turn.
  describeTurn(parts, turn, turn.cancelled ? { ...fact, error: undefined } : fact);
  if (turn.status !== "running") return;
  turn.ending ??= fact.status;
  endTurnUnlessHeld(parts, turn);
}

export function rewind(parts: Parts, fact: FactOf<"rewind">): void {
  const { turns, items, log } = parts;
  const point = turns.rewindPoint(fact);
  if (point === undefined) return;
  const { running } = turns.root;
  if (running) endTurn(parts, running, running.ending ?? "interrupted");
  const turnIds = turns.removeFrom(point);
  for (const item of items.running.values()) if (isRewound(item.turn)) endItem(parts, item, "interrupted");
  log.emit({ type: "turns.rewound", threadId: turns.root.id, turnIds });
}
