/** A prompt's way from the queue into a turn (rule 3). */
import type { FactOf } from "../contract/fact.ts";
import { promptContent } from "../contract/prompt.ts";
import type { Failure } from "../model/errors.ts";
import type { PromptPart } from "../model/item.ts";
import { endItem } from "./endings.ts";
import { startItem } from "./new-item.ts";
import { ItemRecord, type PromptRecord } from "./records.ts";
import { liveTurn, openTurn } from "./turns.ts";
import type { World } from "./world.ts";

export function enqueue(world: World, id: string, parts: PromptPart[]): void {
  world.queue.set(id, { id, content: promptContent(parts), announced: true });
  world.emit({ type: "prompt.queued", prompt: { id, parts } });
}

/** Matches a line that the host wrote with the app's prompt, or else, as in a replay, makes the prompt from it. */
export function noteSent(world: World, { id: key, text, attachments }: FactOf<"prompt.sent">): void {
  if (world.sent.has(key)) return;
  // An adapter whose wire has no room for the command's id still writes prompts in the order that it got them.
  const commandId = world.sending.has(key) || world.replaying ? key : (world.sending.keys().next().value ?? key);
  const content = attachments?.length ? { text, attachments } : { text };
  const prompt = world.sending.get(commandId) ?? { id: world.publicId(key), content, announced: false };
  if (!world.sending.delete(commandId)) {
    world.queue.set(prompt.id, prompt);
    world.unannounced.push(prompt);
  }
  world.sent.set(key, prompt);
  world.waiting.wake("prompt", key);
}

export function announcePrompts(world: World): void {
  for (const prompt of world.unannounced.splice(0)) {
    if (world.queue.get(prompt.id) !== prompt) continue;
    const { text, attachments = [] } = prompt.content;
    prompt.announced = true;
    world.emit({ type: "prompt.queued", prompt: { id: prompt.id, parts: [{ type: "text", text }, ...attachments] } });
  }
}

/** The prompt that a fact settles, if it is still in the queue. */
function claim(world: World, fact: FactOf<"prompt.taken" | "prompt.refused">): PromptRecord | undefined {
  if (!world.sent.has(fact.id)) return world.wait("prompt", fact.id, fact);
  const prompt = world.sent.get(fact.id);
  world.sent.set(fact.id, undefined);
  return prompt && world.queue.get(prompt.id) === prompt ? prompt : undefined;
}

export function takePrompt(world: World, fact: FactOf<"prompt.taken">): void {
  const prompt = claim(world, fact);
  if (!prompt) return;
  const turn = liveTurn(world) ?? openTurn(world, world.root, "user");
  const item = new ItemRecord(prompt.id, fact.id, "user", turn);
  world.queue.delete(prompt.id);
  if (prompt.announced) world.emit({ type: "prompt.dequeued", promptId: prompt.id, turnId: turn.id });
  startItem(world, item, prompt.content, turn.last);
  endItem(world, item, "completed");
}

export function refusePrompt(world: World, fact: FactOf<"prompt.refused">): void {
  // An adapter may refuse a command outright, with no line written.
  const prompt = world.sending.get(fact.id) ?? claim(world, fact);
  if (prompt) dropPrompt(world, prompt, fact.error);
}

export function dropPrompt(world: World, prompt: PromptRecord, error: Failure): void {
  announcePrompts(world);
  world.queue.delete(prompt.id);
  for (const [commandId, each] of world.sending) if (each === prompt) world.sending.delete(commandId);
  world.emit({ type: "prompt.dequeued", promptId: prompt.id, error });
}
