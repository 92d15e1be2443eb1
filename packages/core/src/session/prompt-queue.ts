import { randomUUID } from "node:crypto";
import { errorOf, failureOf, TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { PromptPart } from "../model/item.ts";
import { LIMITS } from "../model/limits.ts";
import type { Turn } from "../model/thread.ts";
import type { SessionState } from "../state/state.ts";
import type { Driver } from "./driver.ts";

interface Entry {
  id: string;
  commandId: string;
  parts: PromptPart[];
  steer: boolean;
  /** The event that queued it. A stored session sends a prompt only once that is committed. */
  seq: number;
}

/** A value that comes later, or an error. */
class Later<Value> {
  resolve: (value: Value) => void = () => {};
  reject: (error: unknown) => void = () => {};
  readonly promise = new Promise<Value>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor() {
    // Whoever waits sees the error. That nobody waits yet is no fault.
    this.promise.catch(() => {});
  }
}

/** Decides when each prompt goes to the agent, and tells its caller which turn took it and how that ended (rule 3). */
export class PromptQueue {
  #waiting: Entry[] = [];
  /** Written to the agent, and perhaps not taken yet. */
  #sent: string[] = [];
  readonly #taken = new Map<string, Later<string>>();
  readonly #ended = new Map<string, Later<Turn>>();

  constructor(
    private readonly driver: Driver,
    private readonly state: SessionState,
  ) {
    state.subscribe((event) => this.#hear(event));
    driver.afterJobs = () => this.#waiting.length > 0 && this.#sendNext();
  }

  /** From inside a job: queues a prompt. */
  add(id: string | undefined, parts: PromptPart[], steer: boolean): { id: string; turnId: Promise<string> } {
    const { machine } = this.driver;
    const commandId = randomUUID();
    id ??= commandId;
    if (machine.knows(id)) throw new TurnwiseError("conflict", `The session already has a prompt or item "${id}".`);
    if (this.#waiting.length >= LIMITS.queuedPrompts) {
      throw new TurnwiseError("limit_exceeded", `The queue already holds ${LIMITS.queuedPrompts} prompts.`);
    }
    const taken = new Later<string>();
    this.#taken.set(id, taken);
    machine.enqueue(id, parts);
    this.#waiting.push({ id, commandId, parts, steer, seq: machine.seq });
    return { id, turnId: taken.promise };
  }

  /** From inside a job: takes a prompt back, unless the agent has it already. */
  withdraw(id: string): boolean {
    if (!this.#waiting.some((entry) => entry.id === id)) return false;
    this.#waiting = this.#waiting.filter((entry) => entry.id !== id);
    this.driver.machine.drop(id, { code: "aborted", message: "The prompt was withdrawn." });
    return true;
  }

  /** The turn that is about to open for a prompt, if the agent is free and has one or is just being given one. */
  nextTurn(): Promise<string> | undefined {
    const id = this.#inFlight()[0] ?? (this.driver.machine.free ? this.#waiting[0]?.id : undefined);
    return id === undefined ? undefined : this.#taken.get(id)?.promise;
  }

  turnEnd(turnId: string): Promise<Turn> {
    const turn = this.state.turn(turnId);
    if (turn && turn.status !== "running") return Promise.resolve(turn);
    if (this.state.status === "closed") return Promise.reject(errorOf(this.driver.failure));
    const ended = this.#ended.get(turnId) ?? new Later<Turn>();
    this.#ended.set(turnId, ended);
    return ended.promise;
  }

  #inFlight(): string[] {
    this.#sent = this.#sent.filter((id) => this.driver.machine.isQueued(id));
    return this.#sent;
  }

  #sendNext(): boolean {
    const { driver } = this;
    const { machine } = driver;
    const steering = machine.turn?.ending === false;
    if (!steering && !(machine.free && this.#inFlight().length === 0)) return false;
    const entry = steering ? this.#waiting.find(({ steer }) => steer) : this.#waiting[0];
    if (!entry || entry.seq > this.state.seq) return false;
    this.#waiting.splice(this.#waiting.indexOf(entry), 1);
    this.#sent.push(entry.id);
    driver.step(() => {
      machine.sending(entry.id, entry.commandId);
      try {
        driver.pipeline.encode({ type: steering ? "steer" : "prompt", id: entry.commandId, parts: entry.parts });
      } catch (error) {
        machine.drop(entry.id, failureOf(error, "adapter_error"));
      }
    });
    return true;
  }

  #hear(event: SessionEvent): void {
    if (event.type === "prompt.dequeued") {
      const taken = this.#taken.get(event.promptId);
      this.#taken.delete(event.promptId);
      if (event.turnId !== undefined) taken?.resolve(event.turnId);
      else taken?.reject(errorOf(event.error ?? this.driver.failure));
    } else if (event.type === "turn.ended") {
      const ended = this.#ended.get(event.turnId);
      const turn = ended && this.state.turn(event.turnId);
      this.#ended.delete(event.turnId);
      if (turn) ended.resolve(turn);
    } else if (event.type === "session.closed") {
      // Only a store that failed leaves any: the events that would have settled them were never committed.
      const error = errorOf(event.error ?? this.driver.failure);
      for (const later of [...this.#taken.values(), ...this.#ended.values()]) later.reject(error);
    }
  }
}
