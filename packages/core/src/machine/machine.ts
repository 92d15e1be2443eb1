/**
 * Facts in, events out, with no I/O or clock. Facts may be late, repeated or out of order; events are gapless and keep
 * the rules in docs/architecture.md. Work comes in steps: `begin`, any number of facts or commands, `end`.
 */
import type { Fact } from "../contract/fact.ts";
import type { Frame } from "../contract/frame.ts";
import type { Failure } from "../model/errors.ts";
import type { PromptPart } from "../model/item.ts";
import type { SessionInfo } from "../model/session.ts";
import { Controls } from "./controls.ts";
import { createParts, type MachineOptions, type Parts } from "./parts.ts";
import type { EnqueueOptions } from "./prompts.ts";
import { applyFact } from "./rules/apply.ts";
import { expire } from "./rules/deadlines.ts";
import { endEverything, endItemUnlessHeld } from "./rules/endings.ts";

export class Machine {
  /** What a live session asks of the machine beside facts and prompts. */
  readonly controls: Controls;
  readonly #parts: Parts;
  readonly #startedAt: number;
  readonly #stepEnd: (() => void)[] = [];
  #idle = true;
  #closed = false;

  constructor(options: MachineOptions) {
    this.#parts = createParts(options);
    this.controls = new Controls(this.#parts);
    this.#startedAt = options.startedAt;
    this.#parts.log.emit({ type: "session.opened", info: options.info, ...(options.handOver && { handOver: true }) });
  }

  get closed(): boolean {
    return this.#closed;
  }

  get idle(): boolean {
    return this.#idle;
  }

  get seq(): number {
    return this.#parts.log.seq;
  }

  get info(): SessionInfo {
    return this.#parts.log.info;
  }

  get frameNumber(): number {
    return this.#parts.log.frameNumber;
  }

  /** The frame time by which `begin` must be called again, frame or no frame. */
  get deadline(): number {
    return this.#parts.clock.deadline;
  }

  /** The root's running turn. It is `ending` once its end was reported or asked for. */
  get turn(): { id: string; ending: boolean } | undefined {
    const turn = this.#parts.turns.root.running;
    return turn && { id: turn.id, ending: turn.cancelled || turn.ending !== undefined };
  }

  /** Whether a prompt sent now would open a turn of its own. */
  get free(): boolean {
    const { turns } = this.#parts;
    return !turns.root.running && !turns.due;
  }

  /** Whether anything runs or is due. Queued prompts don't count. */
  get working(): boolean {
    const { items, feeds } = this.#parts;
    return items.working || !this.free || feeds.draining.size > 0;
  }

  /** Whether a turn or a prompt would be cut short if the agent went now. */
  get hasUnfinishedWork(): boolean {
    return this.#parts.turns.live !== undefined || this.#parts.prompts.queue.size > 0;
  }

  /** Moves time on to `now`, and names the frame that the next facts come from. */
  begin(now: number, frame?: Frame): void {
    const { clock, log, feeds } = this.#parts;
    while (clock.deadline <= now && !this.#closed) {
      log.setFrame(undefined);
      clock.now = clock.deadline;
      log.at = this.#startedAt + clock.now;
      expire(this.#parts);
      this.end();
    }
    if (now > clock.now) clock.now = now;
    log.at = this.#startedAt + clock.now;
    log.setFrame(frame);
    if (frame?.ch === "file") feeds.noteLine(frame.path);
  }

  apply(fact: Fact): void {
    if (this.#closed) return;
    const parts = this.#parts;
    applyFact(parts, fact);
    if (parts.deferred.hasWoken) this.#applyWoken();
  }

  quiet(path: string): void {
    const item = this.#parts.feeds.noteQuiet(path);
    if (item) endItemUnlessHeld(this.#parts, item);
  }

  end(): void {
    if (this.#closed) return;
    const { prompts, log } = this.#parts;
    prompts.announce();
    this.#runStepEnd();
    const idle = !this.working && prompts.queue.size === 0;
    if (idle === this.#idle) return;
    this.#idle = idle;
    log.emit({ type: "session.activity", idle });
    this.#runStepEnd();
  }

  /** For a listener that wants to add to the step whose event it hears: `action` runs once that step's facts are in. */
  atStepEnd(action: () => void): void {
    this.#stepEnd.push(action);
  }

  enqueue(id: string, parts: PromptPart[], options?: EnqueueOptions): void {
    this.#parts.prompts.enqueue(id, parts, options);
  }

  /** The adapter is about to write this queued prompt, under this command's id. */
  sending(promptId: string, commandId: string): void {
    this.#parts.prompts.markSending(promptId, commandId);
  }

  /** No turn will take this queued prompt, which stays as unsent. */
  drop(promptId: string, error: Failure): void {
    this.#parts.prompts.drop(promptId, error);
  }

  /** Rule 4. */
  close(error?: Failure): void {
    if (this.#closed) return;
    const { turns, requests, prompts, deferred, feeds, clock, log } = this.#parts;
    if (turns.live && error) turns.patch(turns.live, { error });
    turns.close();
    this.#applyWoken();
    endEverything(this.#parts);
    for (const record of requests.pending.values()) requests.close(record, { outcome: "cancelled" });
    for (const id of prompts.queue.keys()) {
      prompts.drop(id, error ?? { code: "session_closed", message: "The session closed first." });
    }
    deferred.abandon();
    feeds.close();
    turns.setDue(0);
    clock.deadline = Number.POSITIVE_INFINITY;
    this.end();
    this.#closed = true;
    log.emit(error ? { type: "session.closed", error } : { type: "session.closed" });
  }

  #runStepEnd(): void {
    while (this.#stepEnd.length > 0) this.#stepEnd.shift()?.();
  }

  #applyWoken(): void {
    this.#parts.deferred.applyWoken((fact) => applyFact(this.#parts, fact));
  }
}
