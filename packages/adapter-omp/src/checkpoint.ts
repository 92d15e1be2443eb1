/**
 * Both agents rewind to the id of a user message's entry, which their events don't carry. So a live turn's checkpoint
 * is the fingerprints of its user messages, to be found in the agent's list when a rewind is asked for. An imported
 * turn's is the id itself.
 */
import { type Turn, TurnwiseError } from "@turnwise/core";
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
  const wanted = turns.flatMap((turn) =>
    turn.checkpoint?.startsWith(TEXTS) ? turn.checkpoint.slice(TEXTS.length).split(",").filter(Boolean) : [],
  );
  for (const { entryId, text } of messages.toReversed()) {
    if (typeof text === "string" && fingerprint(text) === wanted.at(-1)) wanted.pop();
    if (wanted.length === 0 && typeof entryId === "string") return entryId;
  }
  throw new TurnwiseError("not_found", "the agent's history no longer holds the prompt of that turn");
}
