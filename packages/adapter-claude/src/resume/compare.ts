/** Compares the prompts that a stored session shows with those in Claude Code's transcript. */
import type { Item, Turn } from "@turnwise/core";
import { fieldsOf, promptContent, type Row, type SessionContext, stringOf } from "@turnwise/core/adapter";
import { isInterruption } from "../conversation/outcome.ts";
import { recordsOf, textOf } from "../values.ts";
import type { Findings } from "./findings.ts";

export type Previous = NonNullable<SessionContext["previous"]>;

/** A prompt in a transcript. */
export interface HeldPrompt {
  /** The row's id. */
  uuid: string;
  /** The id under which it was sent. */
  sentAs: string;
  text: string;
  /** It joined a running turn, so no rewind can go back to it. */
  joined: boolean;
  /** It came over the protocol, and not from Claude Code's own terminal. */
  hosted: boolean;
}

/** What a transcript's live branch holds. */
export interface Held {
  prompts: HeldPrompt[];
  /** Where a row is in the file, if it is on the branch. */
  placeOf(uuid: string): number | undefined;
}

/** How the two differ. `cutAt` is the first row that the agent must forget. */
export type Difference = Omit<Findings, "session"> & { cutAt?: string };

/** Rows of the user's role that Claude Code writes itself. */
const WRITTEN_FOR_USER = /^<(?:command-|local-command-|bash-|task-notification>)/;

export function heldPromptOf(row: Row): HeldPrompt | undefined {
  const attachment = fieldsOf(row.attachment);
  const joined = attachment.type === "queued_command";
  const { isMeta, isCompactSummary, origin } = joined ? attachment : row;
  const uuid = stringOf(row.uuid);
  if (uuid === undefined || (!joined && row.type !== "user") || isMeta || isCompactSummary) return undefined;
  if ((fieldsOf(origin).kind ?? "human") !== "human") return undefined;
  const content = joined ? attachment.prompt : fieldsOf(row.message).content;
  const text = textOf(content);
  if (recordsOf(content).some(({ type }) => type === "tool_result")) return undefined;
  if (isInterruption(text) || WRITTEN_FOR_USER.test(text)) return undefined;
  const hosted = row.promptSource === "sdk" || (joined && stringOf(row.entrypoint)?.startsWith("sdk") === true);
  return { uuid, sentAs: stringOf(attachment.source_uuid) ?? uuid, text, joined, hosted };
}

const isReset = (item: Item): boolean => item.kind === "notice" && item.code === "reset";

/** The turns of the conversation that is resumed: those since the last `/clear`, or the last other agent's. */
export function currentTurns({ turns }: Previous): Turn[] {
  const ends = (turn: Turn): boolean => (turn.agent ?? "claude") !== "claude" || turn.items.some(isReset);
  return turns.slice(turns.findLastIndex(ends) + 1);
}

const promptsOf = ({ items }: Turn): { id: string; text: string }[] => items.filter((item) => item.kind === "user");

/**
 * A stop can only make the two differ at their ends, so this looks at what follows the last turn that both have. A
 * steer's id on the wire is not stored, so those prompts are matched by their text.
 */
export function compare(previous: Previous, held: Held, forks: boolean): Difference {
  const turns = currentTurns(previous);
  const placeOf = (checkpoint: string | undefined): number | undefined => held.placeOf(checkpoint ?? "");
  const shared = turns.findLastIndex(({ checkpoint }) => placeOf(checkpoint) !== undefined);
  const anchor = turns[shared];
  const ends = turns.slice(Math.max(shared, 0));
  const lastPrompt = held.prompts.at(-1)?.sentAs;
  // Claude Code's own fork leaves out all before a compaction, and then there is nothing to compare by.
  const compacted = ends.some(({ items }) => items.some(({ kind }) => kind === "compaction"));
  if (!anchor && compacted) return { lost: [], found: [], lastPrompt };

  const [, ...joined] = anchor ? promptsOf(anchor) : [];
  const shown = [...joined, ...turns.slice(shared + 1).flatMap(promptsOf)];
  const unsent = previous.unsent.map(({ id, parts }) => ({ id, text: promptContent(parts).text }));
  const start = placeOf(anchor?.checkpoint);
  // With no turn in common, older prompts are history that was never shown, as in a session opened with `resume`.
  const count =
    start === undefined
      ? Math.max(0, held.prompts.length - shown.length - unsent.length)
      : held.prompts.findLastIndex(({ uuid }) => (placeOf(uuid) ?? 0) <= start) + 1;
  // Prompts that waited together are one message, or a few in a row, and the checkpoint is the last one's.
  const opening = held.prompts.slice(Math.max(0, count - joined.length - 1), count);
  const retries = new Set(ends.flatMap((turn) => turn.retries ?? []).map(({ checkpoint }) => checkpoint));
  const difference: Difference = { lost: [], found: [], lastPrompt: held.prompts[count - 1]?.sentAs };

  for (const prompt of held.prompts.slice(count)) {
    if (!retries.has(prompt.uuid) && !take(shown, prompt)) {
      const found = prompt.joined || forks ? undefined : take(unsent, prompt);
      if (found) difference.found.push({ id: found.id, checkpoint: prompt.uuid });
      else if (anchor && (forks || (prompt.hosted && !difference.continued))) {
        difference.cutAt = prompt.uuid;
        break;
      } else if (anchor) difference.continued = true;
    }
    difference.lastPrompt = prompt.sentAs;
  }
  const merged = joined.filter(({ text }) => opening.some((prompt) => prompt.text.includes(text)));
  // A slash command can leave no row, or one in other words.
  const lost = shown.filter((item) => !merged.includes(item) && !item.text.startsWith("/"));
  difference.lost = lost.map(({ id }) => id).reverse();
  return difference;
}

/** Removes and returns the first of `prompts` that the held one is. The runtime may have added text to it. */
function take<Prompt extends { text: string }>(prompts: Prompt[], held: HeldPrompt): Prompt | undefined {
  const index = prompts.findIndex(({ text }) => `\n${held.text}\n`.includes(`\n${text}\n`));
  return index < 0 ? undefined : prompts.splice(index, 1)[0];
}
