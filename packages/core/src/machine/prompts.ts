import type { FactOf } from "../contract/fact.ts";
import { promptContent } from "../contract/prompt.ts";
import type { Failure } from "../model/errors.ts";
import type { ImagePart, PromptPart } from "../model/item.ts";
import type { Deferred } from "./deferred.ts";
import type { Log } from "./log.ts";

export interface PromptRecord {
  readonly id: string;
  readonly content: { text: string; attachments?: ImagePart[] };
  /** Whether subscribers know it as queued. One that is taken in the frame that sent it never is. */
  announced: boolean;
}

/** Every prompt, from the moment it is queued until a turn takes it or it is dropped (rule 3). */
export class Prompts {
  /** By public id. */
  readonly #queue = new Map<string, PromptRecord>();
  /** The app's prompts whose lines have not come back yet, by command id. */
  readonly #sending = new Map<string, PromptRecord>();
  /** By the adapter's ids. `undefined` once the prompt was taken or refused. */
  readonly #sent = new Map<string, PromptRecord | undefined>();
  readonly #unannounced: PromptRecord[] = [];

  constructor(
    private readonly log: Log,
    private readonly deferred: Deferred,
  ) {}

  get queue(): ReadonlyMap<string, PromptRecord> {
    return this.#queue;
  }

  /** The public id of an item or prompt, for an adapter's. The app chooses some ids too, so it may be taken. */
  publicId(key: string): string {
    const id = this.log.prefix + key;
    return this.#queue.has(id) || this.log.item(id) ? `${id}~${this.log.seq}` : id;
  }

  enqueue(id: string, parts: PromptPart[]): void {
    this.#queue.set(id, { id, content: promptContent(parts), announced: true });
    this.log.emit({ type: "prompt.queued", prompt: { id, parts } });
  }

  /** The adapter is about to write this queued prompt, under this command's id. */
  markSending(id: string, commandId: string): void {
    const prompt = this.#queue.get(id);
    if (prompt) this.#sending.set(commandId, prompt);
  }

  /** Matches a line that the host wrote with the app's prompt, or else, as in a replay, makes the prompt from it. */
  markSent({ id: key, text, attachments }: FactOf<"prompt.sent">, replaying: boolean): void {
    if (this.#sent.has(key)) return;
    const sending = this.#sending;
    // An adapter whose wire has no room for the command's id still writes prompts in the order that it got them.
    const commandId = sending.has(key) || replaying ? key : (sending.keys().next().value ?? key);
    const content = attachments?.length ? { text, attachments } : { text };
    const prompt = sending.get(commandId) ?? { id: this.publicId(key), content, announced: false };
    if (!sending.delete(commandId)) {
      this.#queue.set(prompt.id, prompt);
      this.#unannounced.push(prompt);
    }
    this.#sent.set(key, prompt);
    this.deferred.wake("prompt", key);
  }

  /** Tells subscribers of the prompts that were made from lines, and still wait. */
  announce(): void {
    if (this.#unannounced.length === 0) return;
    for (const prompt of this.#unannounced.splice(0)) {
      if (this.#queue.get(prompt.id) !== prompt) continue;
      const { text, attachments = [] } = prompt.content;
      prompt.announced = true;
      const parts: PromptPart[] = [{ type: "text", text }, ...attachments];
      this.log.emit({ type: "prompt.queued", prompt: { id: prompt.id, parts } });
    }
  }

  /** The prompt that a fact is the last word on, if it is still in the queue. */
  claim(fact: FactOf<"prompt.taken" | "prompt.refused">): PromptRecord | undefined {
    if (!this.#sent.has(fact.id)) return this.deferred.until("prompt", fact.id, fact);
    const prompt = this.#sent.get(fact.id);
    this.#sent.set(fact.id, undefined);
    return prompt && this.#queue.get(prompt.id) === prompt ? prompt : undefined;
  }

  markTaken(prompt: PromptRecord, turnId: string): void {
    this.#queue.delete(prompt.id);
    if (prompt.announced) this.log.emit({ type: "prompt.dequeued", promptId: prompt.id, turnId });
  }

  refuse(fact: FactOf<"prompt.refused">): void {
    // An adapter may refuse a command outright, with no line written.
    const prompt = this.#sending.get(fact.id) ?? this.claim(fact);
    if (prompt) this.drop(prompt, fact.error);
  }

  drop(prompt: PromptRecord, error: Failure): void {
    this.announce();
    this.#queue.delete(prompt.id);
    for (const [commandId, each] of this.#sending) if (each === prompt) this.#sending.delete(commandId);
    this.log.emit({ type: "prompt.dequeued", promptId: prompt.id, error });
  }
}
