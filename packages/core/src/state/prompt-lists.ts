import type { EventOf } from "../model/event.ts";
import type { QueuedPrompt, Snapshot, UnsentPrompt } from "../model/session.ts";

/** The queued and the unsent prompts, each list in the order that they were queued. */
export class PromptLists {
  readonly #all = new Map<string, QueuedPrompt | UnsentPrompt>();
  #queue: QueuedPrompt[] | undefined;
  #unsent: UnsentPrompt[] | undefined;

  get queue(): QueuedPrompt[] {
    this.#queue ??= [...this.#all.values()].filter((prompt) => !("error" in prompt));
    return this.#queue;
  }

  get unsent(): UnsentPrompt[] {
    this.#unsent ??= [...this.#all.values()].filter((prompt) => "error" in prompt);
    return this.#unsent;
  }

  apply(event: EventOf<"prompt.queued" | "prompt.held" | "prompt.dequeued">): void {
    const id = event.type === "prompt.queued" ? event.prompt.id : event.promptId;
    const known = this.#all.get(id);
    this.#queue = undefined;
    if (known && "error" in known) this.#unsent = undefined;
    if (event.type === "prompt.queued") {
      this.#all.delete(id);
      this.#all.set(id, event.prompt);
    } else if (event.type === "prompt.held") {
      if (known && !("error" in known)) this.#all.set(id, { ...known, held: true });
    } else if (known && event.unsent && event.error) {
      this.#all.set(id, { id, parts: known.parts, error: event.error });
      this.#unsent = undefined;
    } else this.#all.delete(id);
  }

  restore({ queue, unsent = [] }: Snapshot): void {
    this.#all.clear();
    for (const prompt of [...unsent, ...queue]) this.#all.set(prompt.id, prompt);
    this.#queue = this.#unsent = undefined;
  }
}
