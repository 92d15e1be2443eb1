import { type Prompt, type PromptPart, type Session, TurnwiseError } from "@turnwise/core";
import type { Store } from "@turnwise/core/store";
import { quote } from "../errors.ts";
import { fingerprint } from "../http/idempotency.ts";

interface Pending {
  content: string;
  queued: Promise<void>;
  controller: AbortController;
}

/** Whether the log already has this prompt. Another under the same id is a `conflict`. */
export async function isStored(store: Store, sessionId: string, id: string, prompt: Prompt): Promise<boolean> {
  const stored = await store.prompt(sessionId, id);
  if (stored && contentOf(stored.parts) !== contentOf(prompt)) throw taken(id);
  return stored !== undefined;
}

/** The prompts of one running session, each of which runs once however often it is sent. */
export class Prompts {
  readonly #pending = new Map<string, Pending>();

  constructor(
    private readonly session: Session,
    private readonly store: Store,
  ) {}

  /** Resolves once the prompt is in the log. Its outcome is told by events. */
  async submit(method: "prompt" | "steer", id: string, prompt: Prompt): Promise<void> {
    const content = contentOf(prompt);
    const earlier = this.#pending.get(id);
    if (earlier && earlier.content !== content) throw taken(id);
    if (earlier) return earlier.queued;

    const controller = new AbortController();
    const queued = new Promise<void>((resolve, reject) => {
      const unsubscribe = this.session.subscribe((event) => {
        if (event.type !== "prompt.queued" || event.prompt.id !== id) return;
        unsubscribe();
        resolve();
      });
      const run = async (): Promise<void> => {
        if (await isStored(this.store, this.session.id, id, prompt)) return;
        await this.session[method](prompt, { id, signal: controller.signal });
      };
      void run()
        .finally(() => {
          unsubscribe();
          this.#pending.delete(id);
        })
        .then(resolve, reject);
    });
    this.#pending.set(id, { content, queued, controller });
    return queued;
  }

  abort(id: string): void {
    this.#pending.get(id)?.controller.abort();
  }
}

function contentOf(prompt: Prompt): string {
  const parts: PromptPart[] = typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt;
  return fingerprint(parts.map((part) => (part.type === "text" ? [part.text] : [part.mediaType, part.data])));
}

function taken(id: string): TurnwiseError {
  return new TurnwiseError("conflict", `The id or Idempotency-Key of prompt ${quote(id)} was used for another prompt.`);
}
