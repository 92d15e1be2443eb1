import { TurnwiseError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { type PromptContext, type PromptRequest, PromptRun } from "./prompt-run.ts";

/** The app's prompts that have not ended, and the commands that find one among them. All run inside a job. */
export class Prompts {
  readonly #runs = new Set<PromptRun>();

  constructor(private readonly context: PromptContext) {
    const { engine } = context;
    engine.observe({
      interrupted: () => {
        const turnId = engine.machine.turn?.id;
        for (const run of this.#runs) run.interrupted(turnId);
      },
    });
  }

  add(request: PromptRequest): PromptRun {
    const { id } = request;
    if (id !== undefined && this.#isKnown(id)) {
      throw new TurnwiseError("conflict", `The session already has a prompt or item "${id}".`);
    }
    if (this.context.queue.waiting >= LIMITS.queuedPrompts) {
      throw new TurnwiseError("limit_exceeded", `The queue already holds ${LIMITS.queuedPrompts} prompts.`);
    }
    const run = new PromptRun(this.context, request);
    const forget = (): void => void this.#runs.delete(run);
    this.#runs.add(run);
    run.result.then(forget, forget);
    return run;
  }

  /** Removes a prompt that is unsent, or queued and not yet written. */
  withdraw(id: string): void {
    const { controls } = this.context.engine;
    const queued = this.#queued().find((run) => run.id === id);
    const agentHasIt = queued ? queued.written : this.#isKnown(id);
    if (agentHasIt)
      throw new TurnwiseError("conflict", "The agent already has this prompt. Interrupt its turn instead.");
    if (!controls.prompts.withdraw(id)) throw new TurnwiseError("not_found", `The queue has no prompt "${id}".`);
  }

  /** Stops the running turn, or else the prompt that is about to open one. Resolves when that is over. */
  interrupt(turnId: string | undefined): Promise<unknown> | undefined {
    const { engine, queue } = this.context;
    const running = engine.machine.turn?.id;
    if (running !== undefined && (turnId ?? running) === running) {
      const ended = engine.progress.turnEnded(running);
      engine.interrupt(running);
      return ended;
    }
    const [next] = this.#queued();
    if (turnId !== undefined || !next) return undefined;
    const { steps } = queue;
    if (!next.written && steps.slice(0, steps.indexOf(next)).some(({ kind }) => kind === "exclusive")) {
      engine.machine.drop(next.id, { code: "aborted", message: "The prompt was interrupted before it was sent." });
    } else next.cancel();
    return next.result.catch(() => {});
  }

  #queued(): PromptRun[] {
    return this.context.queue.steps.filter((step) => step instanceof PromptRun);
  }

  #isKnown(id: string): boolean {
    const { controls } = this.context.engine;
    return controls.prompts.queue.has(id) || controls.item(id) !== undefined;
  }
}
