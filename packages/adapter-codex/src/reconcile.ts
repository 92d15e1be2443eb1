/** Compares what a reopened or forked session shows with what Codex holds, which a kill can leave different. */
import type { Turn } from "@turnwise/core";
import { type Fact, promptContent, type SessionContext } from "@turnwise/core/adapter";
import { contentOf } from "./input.ts";
import { readUserMessage } from "./item-wire.ts";
import type { PastTurn } from "./wire.ts";

type Previous = NonNullable<SessionContext["previous"]>;

interface Differences {
  /** The prompts that are lost, latest turn first, and then those that are found. */
  facts: Fact[];
  /** Codex's turns after all that the session knows of, as when a person went on in Codex itself. */
  later: PastTurn[];
  /** The first of the turns that Codex must forget. */
  forgetFrom: string | undefined;
}

function promptsOf({ items }: PastTurn): string[] {
  return items
    .filter(({ type }) => type === "userMessage")
    .map((item) => contentOf(readUserMessage(item).content).text);
}

const userItemsOf = ({ items }: Turn): string[] => items.filter(({ kind }) => kind === "user").map(({ id }) => id);

/** Whether nothing would be lost with the thread. Codex writes none to disk until its first turn is under way. */
export function isUnanswered({ turns }: Previous): boolean {
  return turns.every(({ items }) => items.every(({ kind }) => kind === "user" || kind === "notice"));
}

/** Codex only ever lacks the end of a conversation. */
function lostPrompts(turns: readonly Turn[], held: readonly PastTurn[]): Fact[] {
  const byId = new Map(held.map((turn) => [turn.id, turn]));
  const facts: Fact[] = [];
  for (const turn of turns.toReversed()) {
    if (turn.checkpoint === undefined) break;
    const kept = byId.get(turn.checkpoint);
    const count = kept ? promptsOf(kept).length : 0;
    const lost = userItemsOf(turn).slice(count);
    // A lost first prompt takes its whole turn with it, and the steers then keep their ids.
    for (const id of count > 0 ? lost.reverse() : lost) facts.push({ type: "prompt.lost", id });
    if (count > 0) break;
  }
  return facts;
}

/** A `fork` is a copy, so it can forget the turns that its session lacks. The original's may be a person's work. */
export function compare({ turns, unsent }: Previous, all: readonly PastTurn[], fork: boolean): Differences {
  const shown = new Map(turns.map((turn) => [turn.checkpoint, userItemsOf(turn).length]));
  const last = all.findLastIndex(({ id }) => shown.has(id));
  const unknown = all.findIndex((turn, index) => index > last && promptsOf(turn).length > 0);
  // Codex records a prompt for the model before it records the item, so a turn with no items may hide one.
  let end = all.findLastIndex(({ id, items }) => items.length > 0 || shown.get(id) === 0) + 1;
  if (fork && unknown >= 0) end = unknown;
  const held = all.slice(0, end);
  const facts = lostPrompts(turns, held);
  const waiting = [...unsent];
  const later: PastTurn[] = [];
  for (const turn of held.slice(Math.max(last, 0))) {
    const known = shown.get(turn.id);
    for (const [index, text] of promptsOf(turn).slice(known).entries()) {
      const opens = known === undefined && index === 0;
      const at = later.length > 0 ? -1 : waiting.findIndex(({ parts }) => isSentAs(promptContent(parts).text, text));
      const [found] = at < 0 ? [] : waiting.splice(at, 1);
      if (found) facts.push({ type: "prompt.found", id: found.id, checkpoint: opens ? turn.id : undefined });
      else if (opens) later.push(turn);
    }
  }
  return { facts, later, forgetFrom: all[end]?.id };
}

/** The instructions for a typed answer may follow a prompt's own text. */
function isSentAs(typed: string, sent: string): boolean {
  return sent === typed || sent.startsWith(`${typed}\n`);
}
