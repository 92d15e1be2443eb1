import { Later } from "./async.ts";
import type { Engine } from "./engine.ts";

/** A command that must not cross others. */
export interface Step {
  /** `exclusive` is for a compaction, a rewind and anything else that no turn may overlap. */
  readonly kind: "prompt" | "steer" | "setting" | "exclusive";
  /** Asked each time that the step's place has come, until it says yes. */
  isReady?(joinsTurn: boolean): boolean;
  /** The step is active from here until it is removed. */
  start(joinsTurn: boolean): void;
}

/**
 * Gives the agent the app's commands in the order that they were made, by these rules:
 *
 * - A prompt and an exclusive step wait until the agent is between turns.
 * - Nothing starts while an exclusive step is active, and no prompt, rewind or setting while a setting is being changed.
 * - During a turn, a steer and a setting go ahead of what waits for that turn's end.
 *
 * An answer, an interrupt and a stop never wait, and so are not steps.
 */
export class CommandQueue {
  #waiting: Step[] = [];
  readonly #active = new Set<Step>();
  #emptied: Later<void> | undefined;

  constructor(private readonly engine: Engine) {
    engine.observe({ jobsDone: () => this.#waiting.length > 0 && this.#startNext() });
    engine.signal.addEventListener("abort", () => this.#emptied?.resolve());
  }

  /** The active steps, and then those that wait. */
  get steps(): Step[] {
    return [...this.#active, ...this.#waiting];
  }

  get waiting(): number {
    return this.#waiting.length;
  }

  /** While there is a step, a promise for when there is none. */
  get emptied(): Promise<void> | undefined {
    if (this.engine.closing || this.#waiting.length + this.#active.size === 0) return undefined;
    this.#emptied ??= new Later();
    return this.#emptied.promise;
  }

  add(step: Step): void {
    this.#waiting.push(step);
  }

  /** Makes a step active at once, for work that the session does by itself. */
  addActive(step: Step): void {
    this.#active.add(step);
  }

  remove(step: Step): void {
    if (!this.#active.delete(step)) this.#waiting = this.#waiting.filter((each) => each !== step);
    if (this.#waiting.length + this.#active.size > 0) return;
    this.#emptied?.resolve();
    this.#emptied = undefined;
  }

  isActive(...kinds: Step["kind"][]): boolean {
    for (const { kind } of this.#active) if (kinds.includes(kind)) return true;
    return false;
  }

  #next(inTurn: boolean): Step | undefined {
    if (this.isActive("exclusive")) return undefined;
    const setting = this.isActive("setting");
    if (!this.engine.machine.free || this.isActive("prompt", "steer")) {
      return this.#waiting.find(({ kind }) => (kind === "setting" && !setting) || (inTurn && kind === "steer"));
    }
    const [first] = this.#waiting;
    return setting && first?.kind !== "exclusive" ? undefined : first;
  }

  #startNext(): boolean {
    const inTurn = this.engine.machine.turn?.ending === false;
    const step = this.#next(inTurn);
    if (!step || step.isReady?.(inTurn) === false) return false;
    this.#waiting.splice(this.#waiting.indexOf(step), 1);
    this.#active.add(step);
    this.engine.step(() => step.start(inTurn));
    return true;
  }
}
