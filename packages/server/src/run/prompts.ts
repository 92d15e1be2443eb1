import { type Prompt, type PromptPart, type Schema, type Session, TurnwiseError } from "@turnwise/core";
import type { Store } from "@turnwise/core/store";
import { quote } from "../errors.ts";
import { fingerprint } from "../http/idempotency.ts";

/** A prompt or steer as a request gave it. */
export interface Submission {
  method: "prompt" | "steer";
  id: string;
  prompt: Prompt;
  output?: Schema;
  /** The request named the id, so it sends an unsent prompt again. One with only a key is a retry, and doesn't. */
  mayResend: boolean;
}

interface Pending {
  content: string;
  queued: Promise<void>;
  controller: AbortController;
}

/** Whether the request repeats one that the log already has. Another prompt under the same id is a `conflict`. */
export async function isRepeat(
  store: Store,
  sessionId: string,
  { id, prompt, mayResend }: Submission,
): Promise<boolean> {
  const stored = await store.prompt(sessionId, id);
  if (!stored || (stored.unsent && mayResend)) return false;
  if (contentOf(stored.parts) !== contentOf(prompt)) throw taken(id);
  return true;
}

/** The prompts of one running session, each of which runs once however often it is sent. */
export class Prompts {
  readonly #pending = new Map<string, Pending>();

  constructor(
    private readonly session: Session,
    private readonly store: Store,
  ) {}

  /** Resolves once the prompt is in the log. Its outcome is told by events. */
  async submit(submission: Submission): Promise<void> {
    const { method, id, prompt, output } = submission;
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
        if (await isRepeat(this.store, this.session.id, submission)) return;
        await this.session[method](prompt, { id, output, signal: controller.signal });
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

  /** Withdraws the prompt or interrupts its turn. One that an earlier server sent to a keeper is found in the store. */
  async abort(id: string): Promise<void> {
    const pending = this.#pending.get(id);
    if (pending) return pending.controller.abort();
    const stored = await this.store.prompt(this.session.id, id);
    if (!stored || stored.error) return;
    const { turnId } = stored;
    if (turnId === undefined) await this.session.withdraw(id);
    else if (this.session.state.turn(turnId)?.status === "running") await this.session.interrupt({ turnId });
  }
}

function contentOf(prompt: Prompt): string {
  const parts: PromptPart[] = typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt;
  return fingerprint(parts.map((part) => (part.type === "text" ? [part.text] : [part.mediaType, part.data])));
}

function taken(id: string): TurnwiseError {
  return new TurnwiseError("conflict", `The id or Idempotency-Key of prompt ${quote(id)} was used for another prompt.`);
}
