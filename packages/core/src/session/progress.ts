import { errorOf, type Failure } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { Turn } from "../model/thread.ts";
import type { SessionState } from "../state/state.ts";
import { Later } from "./async.ts";

/** Waits for what subscribers have seen. In a stored session they are a commit behind the machine. */
export class Progress {
  readonly #turns = new Map<string, Later<Turn>>();
  /** In the order of `seq`. */
  readonly #waits: { seq: number; resolve(): void }[] = [];
  #idle: Later<void> | undefined;
  #closed: Failure | undefined;

  constructor(
    private readonly state: SessionState,
    private readonly machine: { readonly seq: number },
  ) {
    state.subscribe((event) => this.#hear(event));
  }

  get caughtUp(): boolean {
    return this.state.seq >= this.machine.seq || this.#closed !== undefined;
  }

  /** Resolves when subscribers have seen all that has happened so far. */
  delivered(): Promise<void> {
    if (this.caughtUp) return Promise.resolve();
    return new Promise((resolve) => this.#waits.push({ seq: this.machine.seq, resolve }));
  }

  idle(): Promise<void> {
    if (this.state.idle || this.#closed) return Promise.resolve();
    this.#idle ??= new Later();
    return this.#idle.promise;
  }

  /** For a turn that still runs in the machine. */
  turnEnded(turnId: string): Promise<Turn> {
    const ended = this.#turns.get(turnId) ?? new Later<Turn>();
    this.#turns.set(turnId, ended);
    if (this.#closed) ended.reject(errorOf(this.#closed));
    return ended.promise;
  }

  #hear(event: SessionEvent): void {
    while (this.#waits[0] && this.#waits[0].seq <= this.state.seq) this.#waits.shift()?.resolve();
    if (event.type === "turn.ended") {
      const ended = this.#turns.get(event.turnId);
      const turn = ended && this.state.turn(event.turnId);
      this.#turns.delete(event.turnId);
      if (turn) ended.resolve(turn);
    } else if (event.type === "session.activity" && event.idle) {
      this.#idle?.resolve();
      this.#idle = undefined;
    } else if (event.type === "session.closed") {
      // Only a store that failed leaves any of these: the events that they wait for were never committed.
      this.#closed = event.error ?? { code: "session_closed", message: "The session is closed." };
      for (const { resolve } of this.#waits.splice(0)) resolve();
      for (const ended of this.#turns.values()) ended.reject(errorOf(this.#closed));
      this.#idle?.resolve();
    }
  }
}
