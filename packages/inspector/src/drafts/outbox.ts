/** Prompts that were sent and that the server has not confirmed. Once it has, its own queue keeps them. */
import type { RemoteSession } from "@turnwise/client";
import type { SessionState } from "@turnwise/core";
import { codeOf, messageOf } from "../ui/errors.ts";
import { type Draft, partsOf } from "./draft.ts";
import { newId } from "./id.ts";
import { Saved } from "./saved.ts";

export interface Outgoing extends Draft {
  sessionId: string;
  problem?: string;
}

/** By the prompt's id, with which the server runs a prompt once however often it is sent. */
export const outbox = new Saved<Outgoing>("outbox");
const sending = new Set<string>();

export function isSending(id: string): boolean {
  return sending.has(id);
}

export function hasPrompt(state: SessionState, id: string): boolean {
  return state.item(id) !== undefined || [...state.queue, ...state.unsent].some((prompt) => prompt.id === id);
}

export function send(session: RemoteSession, how: "prompt" | "steer", { text, images }: Draft, id = newId()): void {
  const outgoing = { sessionId: session.id, text, images };
  const finish = (problem?: string): void => {
    unsubscribe();
    if (sending.delete(id)) outbox.set(id, problem === undefined ? undefined : { ...outgoing, problem });
  };
  const unsubscribe = session.subscribe((event) => {
    if (event.type === "prompt.queued" && event.prompt.id === id) finish();
  });
  const followed = session.connection.status !== "detached";
  sending.add(id);
  outbox.set(id, outgoing);
  session[how](partsOf(outgoing), { id }).then(
    () => finish(),
    // A session that the reader leaves meanwhile rejects with `aborted` once the server has the prompt.
    (error: unknown) => finish(followed && codeOf(error) === "aborted" ? undefined : messageOf(error)),
  );
}
