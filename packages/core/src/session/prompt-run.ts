import type { CompiledSchema } from "../contract/schema.ts";
import type { PromptOutcome } from "../machine/prompts.ts";
import { errorOf } from "../model/errors.ts";
import type { PromptPart } from "../model/item.ts";
import { type Turn, withText } from "../model/thread.ts";
import { Later } from "./async.ts";
import type { CommandQueue, Step } from "./command-queue.ts";
import type { Deadlines } from "./deadlines.ts";
import type { Engine } from "./engine.ts";
import type { Hooks } from "./hooks.ts";
import { Transfer } from "./transfer.ts";
import { TypedAnswer } from "./typed-answer.ts";

/** What every prompt of a session shares. */
export interface PromptContext {
  engine: Engine;
  queue: CommandQueue;
  hooks: Hooks;
  deadlines: Deadlines;
  /** What the agent's first prompt after a hand-over carries. */
  handOverText: string | undefined;
}

export interface PromptRequest {
  id: string | undefined;
  kind: "prompt" | "steer";
  parts: PromptPart[];
  output: CompiledSchema | undefined;
}

/**
 * The life of one of the app's prompts, in the order of the methods below: it is queued, waits for its place, its
 * commit and the hooks, is written, is taken by a turn or not, and ends with that turn.
 */
export class PromptRun implements Step {
  readonly kind: "prompt" | "steer";
  readonly #transfer: Transfer;
  readonly #answer: TypedAnswer | undefined;
  readonly #result = new Later<Turn>();
  readonly #hooksAreDone: () => boolean;
  #turnId: string | undefined;

  constructor(
    private readonly context: PromptContext,
    private readonly request: PromptRequest,
  ) {
    const { engine, queue, hooks, deadlines } = context;
    this.kind = request.kind;
    this.#answer = request.output && new TypedAnswer(engine, request.output, deadlines.work);
    const onOutcome = (outcome: PromptOutcome): void => this.#end(outcome);
    this.#transfer = new Transfer(engine, request.id, request.parts, { deadlineMs: deadlines.work, onOutcome });
    this.#hooksAreDone = hooks.readyForTurn(this.id, (error) => this.written || engine.machine.drop(this.id, error));
    queue.add(this);
  }

  get id(): string {
    return this.#transfer.id;
  }

  get written(): boolean {
    return this.#transfer.written;
  }

  /** The turn that took the prompt, at its end. Rejects if none did. */
  get result(): Promise<Turn> {
    return this.#result.promise;
  }

  isReady(joinsTurn: boolean): boolean {
    // A stored session sends a prompt only once that is committed.
    if (this.#transfer.seq > this.context.engine.options.state.seq) return false;
    return joinsTurn || this.#hooksAreDone();
  }

  start(joinsTurn: boolean): void {
    const { engine, handOverText } = this.context;
    const asked = this.#answer?.request();
    const parts = [...this.request.parts, ...(asked?.parts ?? [])];
    const text = handOverText === undefined || joinsTurn || engine.controls.wasPrompted ? undefined : handOverText;
    const native = engine.options.adapter.native?.includes("context");
    if (text !== undefined && !native) parts.unshift({ type: "text", text });
    const context = text !== undefined && native ? { context: text } : {};
    this.#transfer.write({ type: joinsTurn ? "steer" : "prompt", ...asked, parts, ...context });
  }

  /** Stops the prompt wherever it is. One that is not in a turn yet still gets one, which is interrupted at once. */
  cancel(): void {
    if (this.#turnId === undefined) this.#transfer.cancel();
    else this.context.engine.interrupt(this.#turnId);
  }

  /** A turn was interrupted. */
  interrupted(turnId: string | undefined): void {
    if (turnId !== undefined && turnId === this.#turnId) this.#answer?.cancel();
  }

  #end(outcome: PromptOutcome): void {
    const { engine, queue } = this.context;
    queue.remove(this);
    if ("error" in outcome) {
      void engine.progress.delivered().then(() => this.#result.reject(errorOf(outcome.error)));
      return;
    }
    this.#turnId = outcome.turnId;
    this.#answer?.attach(outcome.turnId);
    this.#finish(outcome.turnId).then(this.#result.resolve, this.#result.reject);
  }

  async #finish(turnId: string): Promise<Turn> {
    const { engine, hooks } = this.context;
    let turn = await engine.progress.turnEnded(turnId);
    if (hooks.afterTurns) {
      await hooks.afterTurns;
      await engine.progress.delivered();
      turn = engine.options.state.turn(turnId) ?? turn;
    }
    const checked = this.#answer?.result;
    return checked ? withText({ ...turn, output: checked.value }) : turn;
  }
}
