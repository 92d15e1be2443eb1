/**
 * Both agents rewind to the id of a user message's entry, which their events don't carry. So a live turn's checkpoint
 * is the fingerprints of its user messages, to be found in the agent's list when a rewind is asked for. An imported
 * turn's is the id itself.
 */
import { type Turn, TurnwiseError } from "@turnwise/core";
import { type Fact, promptContent, type SessionContext } from "@turnwise/core/adapter";
import type { Fields } from "./wire.ts";

const ENTRY = "entry:";
const TEXTS = "texts:";

/** FNV-1a. It only has to tell apart the prompts of one session, in order. */
export function fingerprint(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index += 1) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}

export function entryCheckpoint(entryId: string): string {
  return ENTRY + entryId;
}

/** With no fingerprints, the checkpoint of a turn that left nothing in the agent's history. */
export function textCheckpoint(fingerprints: string[]): string {
  return TEXTS + fingerprints.join(",");
}

function fingerprintsOf({ checkpoint }: Turn): string[] {
  return checkpoint?.startsWith(TEXTS) ? checkpoint.slice(TEXTS.length).split(",").filter(Boolean) : [];
}

/** The entry at which the agent forgets `turns`, or `undefined` if it holds nothing of them. */
export function entryOf(turns: Turn[], messages: Fields[]): string | undefined {
  const first = turns.findIndex(({ checkpoint }) => checkpoint !== TEXTS);
  if (first < 0) return undefined;
  const checkpoint = turns[first]?.checkpoint;
  if (checkpoint === undefined) {
    throw new TurnwiseError("unsupported", "the agent can rewind only to a turn that began with a text prompt");
  }
  if (checkpoint.startsWith(ENTRY)) return checkpoint.slice(ENTRY.length);

  // From the end, so that a prompt that was sent twice is found at the right place.
  const wanted = turns.flatMap(fingerprintsOf);
  for (const { entryId, text } of messages.toReversed()) {
    if (typeof text === "string" && fingerprint(text) === wanted.at(-1)) wanted.pop();
    if (wanted.length === 0 && typeof entryId === "string") return entryId;
  }
  throw new TurnwiseError("not_found", "the agent's history no longer holds the prompt of that turn");
}

/** Whether the agent may never have written a file for these turns. OMP waits for the model's first message to end. */
export function mayBeUnsaved(turns: readonly Turn[]): boolean {
  const sent = turns.filter(({ checkpoint }) => checkpoint !== TEXTS);
  return sent.length <= 1 && sent.every(({ status, usage }) => status !== "completed" && usage === undefined);
}

/**
 * How the user messages that a resumed agent lists differ from the prompts that its session shows. A kill leaves the
 * two apart only at their ends: either the agent had not saved the last prompts, or had taken some without saying so.
 */
export function differencesOf({ turns, unsent }: NonNullable<SessionContext["previous"]>, messages: Fields[]): Fact[] {
  const held = messages.map(({ text }) => fingerprint(typeof text === "string" ? text : ""));
  let next = 0;
  let lost: string[] = [];
  for (const turn of turns) {
    const prompts = turn.items.filter((item) => item.kind === "user");
    const fingerprints = fingerprintsOf(turn);
    // The agent had saved a turn by the time that it began the next.
    if (fingerprints.length > 0) lost = [];
    for (const [index, { id, text }] of prompts.entries()) {
      // The agent lists no message without text, and no command. A command may have been expanded, though.
      const known = fingerprints.length === prompts.length ? fingerprints[index] : undefined;
      const at = held.indexOf(known ?? fingerprint(text), next);
      if (at >= 0) [next, lost] = [at + 1, []];
      else if (known !== undefined || (held.length === 0 && turn.checkpoint === undefined)) lost.push(id);
    }
  }

  // A further message may be that prompt, as the agent changed it in saving.
  if (next === held.length) return lost.reverse().map((id) => ({ type: "prompt.lost", id }));
  const facts: Fact[] = [];
  const left = new Map(unsent.map(({ id, parts }) => [id, fingerprint(promptContent(parts).text)]));
  for (const each of held.slice(next)) {
    const [id] = [...left].findLast(([, wanted]) => wanted === each) ?? [];
    if (id === undefined) continue;
    left.delete(id);
    facts.push({ type: "prompt.found", id, checkpoint: textCheckpoint([each]) });
  }
  return facts;
}
