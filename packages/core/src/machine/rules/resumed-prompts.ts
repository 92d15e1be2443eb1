/** After a kill, an agent may have saved less or more than the session shows. These make the session show what it has. */
import type { FactOf } from "../../contract/fact.ts";
import { promptParts } from "../../contract/prompt.ts";
import type { ItemOf } from "../../model/item.ts";
import type { Parts } from "../parts.ts";
import { endTurn, openTurn } from "./endings.ts";
import { addPrompt, rewind } from "./turn-facts.ts";

const LOST = { code: "prompt_lost", message: "The agent ended before it had saved this prompt." };

export function losePrompt(parts: Parts, { id }: FactOf<"prompt.lost">): void {
  const { turns, prompts, log } = parts;
  const turn = turns.stored.find(({ items }) => items.some((item) => item.id === id));
  const item = log.item(id);
  if (!turn || item?.kind !== "user" || item.status === "failed") return;
  const opensLastTurn = turn.id === turns.last?.id && turn.items.find(({ kind }) => kind === "user")?.id === id;
  const markUnsent = (unsentId: string, prompt: ItemOf<"user">): void => {
    prompts.enqueue(unsentId, promptParts(prompt));
    prompts.drop(unsentId, LOST);
  };
  if (opensLastTurn) {
    // The turn's steers go with it.
    const lost = turn.items.map((each) => log.item(each.id)).filter((each) => each?.kind === "user");
    rewind(parts, { type: "rewind", count: 1 + (turn.retries?.length ?? 0) });
    for (const prompt of lost) if (prompt.status !== "failed") markUnsent(prompt.id, prompt);
  } else {
    const patch = { status: "failed" as const, error: LOST.message };
    log.emit({ type: "item.updated", threadId: turns.root.id, turnId: turn.id, itemId: id, patch });
    markUnsent(`${id}~${log.seq}`, item);
  }
}

export function findPrompt(parts: Parts, { id, checkpoint }: FactOf<"prompt.found">): void {
  const prompt = parts.prompts.unsent(id);
  if (!prompt) return;
  const turn = openTurn(parts, parts.turns.root, "user");
  addPrompt(parts, prompt, turn);
  parts.turns.patch(turn, { checkpoint });
  endTurn(parts, turn, "interrupted");
}
