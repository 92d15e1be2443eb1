import type { FactOf } from "../contract/fact.ts";
import { promptContent, promptParts } from "../contract/prompt.ts";
import type { Failure } from "../model/errors.ts";
import type { ImagePart, PromptPart } from "../model/item.ts";
import type { UnsentPrompt } from "../model/session.ts";
import type { Deferred } from "./deferred.ts";
import type { Log } from "./log.ts";

/** Which turn took a prompt, or why none did. */
export type PromptOutcome = { turnId: string } | { error: Failure };

export interface EnqueueOptions {
  /** Called in the step that decides it, and once more if the agent takes a prompt that was given up. */
  onOutcome?(outcome: PromptOutcome): void;
  /** The runtime's own words to the agent. They are never shown as queued, and become a notice with this code. */
  notice?: string;
}

export interface PromptRecord extends EnqueueOptions {
  readonly id: string;
  readonly content: { text: string; attachments?: ImagePart[] };
  /** Whether subscribers know it as queued. One that is taken in the frame that sent it never is. */
  announced: boolean;
  /** It is shown as unsent, although the agent may still hold it. */
  givenUp?: boolean;
}

/**
 * Every prompt that is not in a turn (rule 3). One is queued, then being sent, then sent. From any of these it ends
 * in a turn, unsent or withdrawn. An unsent one is queued again or withdrawn, and only by the app.
 */
export class Prompts {
  /** By public id. */
  readonly #queue = new Map<string, PromptRecord>();
  readonly #unsent: Map<string, Pick<PromptRecord, "id" | "content">>;
  /** The app's prompts whose lines have not come back yet, by command id. */
  readonly #sending = new Map<string, PromptRecord>();
  /** By the adapter's ids. `undefined` once the prompt was taken or refused. */
  readonly #sent = new Map<string, PromptRecord | undefined>();
  readonly #unannounced: PromptRecord[] = [];

  constructor(
    private readonly log: Log,
    private readonly deferred: Deferred,
    unsent: readonly UnsentPrompt[],
    private readonly leftBehind: readonly UnsentPrompt[],
  ) {
    this.#unsent = new Map(unsent.map(({ id, parts }) => [id, { id, content: promptContent(parts) }]));
  }

  get queue(): ReadonlyMap<string, PromptRecord> {
    return this.#queue;
  }

  /** The public id of an item or prompt, for an adapter's. The app chooses some ids too, so it may be taken. */
  publicId(key: string): string {
    const id = this.log.prefix + key;
    return this.#queue.has(id) || this.log.item(id) ? `${id}~${this.log.seq}` : id;
  }

  enqueue(id: string, parts: PromptPart[], options: EnqueueOptions = {}): void {
    // A subscriber may edit an event, so no part is shared with one.
    const copy = (): PromptPart[] => parts.map((part) => ({ ...part }));
    const announced = options.notice === undefined;
    this.#unsent.delete(id);
    this.#queue.set(id, { id, content: promptContent(copy()), announced, ...options });
    if (announced) this.log.emit({ type: "prompt.queued", prompt: { id, parts: copy() } });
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
      prompt.announced = true;
      this.log.emit({ type: "prompt.queued", prompt: { id: prompt.id, parts: promptParts(prompt.content) } });
    }
  }

  /** The prompt that a fact reports as taken or refused, if it is still in the queue. */
  claim(fact: FactOf<"prompt.taken" | "prompt.refused">): PromptRecord | undefined {
    if (!this.#sent.has(fact.id)) return this.deferred.until("prompt", fact.id, fact);
    const prompt = this.#sent.get(fact.id);
    this.#sent.set(fact.id, undefined);
    if (!prompt || this.#queue.get(prompt.id) === prompt) return prompt;
    if (!prompt.givenUp || fact.type === "prompt.refused") return undefined;
    // The app may have withdrawn it since, or sent another under its id.
    return this.#unsent.get(prompt.id) === prompt
      ? prompt
      : { ...prompt, id: this.publicId(fact.id), announced: false };
  }

  markTaken(prompt: PromptRecord, turnId: string): void {
    this.#queue.delete(prompt.id);
    this.#unsent.delete(prompt.id);
    if (prompt.announced) this.log.emit({ type: "prompt.dequeued", promptId: prompt.id, turnId });
    prompt.onOutcome?.({ turnId });
  }

  refuse(fact: FactOf<"prompt.refused">): void {
    // An adapter may refuse a command outright, with no line written.
    const prompt = this.#sending.get(fact.id) ?? this.claim(fact);
    if (prompt) this.drop(prompt.id, fact.error);
  }

  /** Moves a queued prompt to the unsent ones. */
  drop(id: string, error: Failure): void {
    const prompt = this.#remove(id);
    if (prompt?.announced) {
      this.#unsent.set(id, prompt);
      this.log.emit({ type: "prompt.dequeued", promptId: id, error: { ...error }, unsent: true });
    }
    prompt?.onOutcome?.({ error });
  }

  /** Like `drop`, for a prompt that the agent has and doesn't take. If it does so later, the prompt is shown. */
  giveUp(id: string, error: Failure): void {
    const prompt = this.#queue.get(id);
    if (prompt) prompt.givenUp = true;
    this.drop(id, error);
  }

  /** Removes a queued or unsent prompt for good, and says whether there was one. */
  withdraw(id: string): boolean {
    const prompt = this.#remove(id);
    if (!prompt && !this.#unsent.delete(id)) return false;
    const error = { code: "aborted", message: "The prompt was withdrawn." };
    this.log.emit({ type: "prompt.dequeued", promptId: id, error: { ...error } });
    prompt?.onOutcome?.({ error });
    return true;
  }

  /** An unsent prompt, or one that a fork left behind, as one that a turn can take. */
  unsent(id: string): PromptRecord | undefined {
    const prompt = this.#unsent.get(id);
    if (prompt) return { id, content: prompt.content, announced: true };
    const left = this.log.item(id) ? undefined : this.leftBehind.find((each) => each.id === id);
    return left && { id, content: promptContent(left.parts), announced: false };
  }

  #remove(id: string): PromptRecord | undefined {
    const prompt = this.#queue.get(id);
    if (!prompt) return undefined;
    this.announce();
    this.#queue.delete(id);
    for (const [commandId, each] of this.#sending) if (each === prompt) this.#sending.delete(commandId);
    return prompt;
  }
}
