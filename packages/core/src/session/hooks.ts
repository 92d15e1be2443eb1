import type { PolicyCall } from "../contract/policy.ts";
import { type Failure, failureOf, TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import { ROOT_THREAD } from "../model/thread.ts";
import { withDeadline } from "./async.ts";
import type { CommandQueue, Step } from "./command-queue.ts";
import type { Engine } from "./engine.ts";

/** Code that the session waits for. Each hook has a deadline, at which its `signal` aborts. */
export interface SessionHooks {
  /**
   * A prompt is about to open a turn. If this throws, the prompt is not sent, and stays as unsent with that error. With
   * no `promptId` it is a compaction, which is a turn on some agents, and is refused if this throws.
   */
  beforeTurn?(prompt: { promptId?: string; signal: AbortSignal }): unknown;
  /** A root turn has ended. Its `prompt()`, `idle()` and the next command wait for this. */
  afterTurn?(turn: { turnId: string; signal: AbortSignal }): unknown;
  /** A call of the app's tools, or one that the policy is about to see. If this throws, the call is denied. */
  beforeCall?(call: PolicyCall): unknown;
  /** The agent is gone. `close()` waits for this. */
  afterClose?(session: { signal: AbortSignal }): unknown;
}

/** Runs a session's hooks, each kind in the order that they were added. */
export class Hooks {
  readonly #all = new Set<SessionHooks>();
  #afterTurns: Promise<void> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly queue: CommandQueue,
    private readonly deadlineMs: number,
    private readonly onError: (error: unknown) => void,
  ) {
    engine.observe({ event: (event) => this.#hear(event) });
  }

  /** While `afterTurn` hooks are under way, a promise for their end. */
  get afterTurns(): Promise<void> | undefined {
    return this.#afterTurns;
  }

  /** Gives the way to remove them. */
  add(hooks: SessionHooks): () => void {
    this.#all.add(hooks);
    return () => void this.#all.delete(hooks);
  }

  has(name: keyof SessionHooks): boolean {
    for (const hooks of this.#all) if (hooks[name]) return true;
    return false;
  }

  /** Gives a step's `isReady`, which starts the `beforeTurn` hooks and says whether they are over. */
  readyForTurn(promptId: string | undefined, onRefusal: (error: Failure) => void): () => boolean {
    const { engine } = this;
    // The hooks that ran, or are running, after this turn. A turn that the agent starts meanwhile outdates them.
    let last: { after: string | undefined; done: boolean } | undefined;
    return () => {
      if (!this.has("beforeTurn")) return true;
      const after = engine.controls.lastTurnId;
      if (last && (last.after === after || !last.done)) return last.done;
      const run = { after, done: false };
      last = run;
      void Promise.resolve()
        .then(() => this.#beforeTurn(promptId))
        .catch((error) => engine.later(() => onRefusal(failureOf(error, "aborted"))))
        .then(() => engine.later(() => Object.assign(run, { done: true })));
      return false;
    };
  }

  async #beforeTurn(promptId: string | undefined): Promise<void> {
    for (const hooks of this.#with("beforeTurn")) {
      await this.#run("beforeTurn", (signal) => hooks.beforeTurn?.({ promptId, signal }), this.engine.signal);
    }
  }

  async beforeCall(call: PolicyCall): Promise<void> {
    for (const hooks of this.#with("beforeCall")) {
      await this.#run("beforeCall", (signal) => hooks.beforeCall?.({ ...call, signal }), call.signal);
    }
  }

  async afterClose(): Promise<void> {
    await this.#afterTurns;
    for (const hooks of this.#with("afterClose")) {
      await this.#run("afterClose", (signal) => hooks.afterClose?.({ signal })).catch(this.onError);
    }
  }

  #hear(event: SessionEvent): void {
    if (event.type !== "turn.ended" || event.threadId !== ROOT_THREAD || !this.has("afterTurn")) return;
    const step: Step = { kind: "exclusive", start() {} };
    this.queue.addActive(step);
    const done = this.#afterTurn(event.turnId, this.#afterTurns).then(() => {
      if (this.#afterTurns === done) this.#afterTurns = undefined;
      this.queue.remove(step);
      this.engine.wake();
    });
    this.#afterTurns = done;
  }

  async #afterTurn(turnId: string, earlier: Promise<void> | undefined): Promise<void> {
    await earlier;
    await this.engine.progress.delivered();
    for (const hooks of this.#with("afterTurn")) {
      await this.#run("afterTurn", (signal) => hooks.afterTurn?.({ turnId, signal })).catch(this.onError);
    }
  }

  #with(name: keyof SessionHooks): SessionHooks[] {
    return [...this.#all].filter((hooks) => hooks[name]);
  }

  #run(name: string, hook: (signal: AbortSignal) => unknown, signal?: AbortSignal): Promise<unknown> {
    const ms = this.deadlineMs;
    const late = (): Error => new TurnwiseError("timeout", `A ${name} hook did not finish within ${ms / 1000} s.`);
    return withDeadline({ ms, late, signal }, hook);
  }
}
