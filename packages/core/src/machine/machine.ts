/**
 * Facts in, events out, with no I/O or clock. Facts may be late, repeated or out of order; events are gapless and keep
 * the rules in docs/architecture.md. Work comes in steps: `begin`, any number of facts or commands, `end`.
 */
import type { Fact } from "../contract/fact.ts";
import type { Frame } from "../contract/frame.ts";
import type { Failure } from "../model/errors.ts";
import type { PromptPart } from "../model/item.ts";
import type { Request } from "../model/request.ts";
import type { SessionInfo } from "../model/session.ts";
import { applyFact } from "./apply.ts";
import { expire } from "./deadlines.ts";
import { endEverything, settleItem } from "./endings.ts";
import { noteLine } from "./feeds.ts";
import { patchTurn } from "./patches.ts";
import { announcePrompts, dropPrompt, enqueue } from "./prompts.ts";
import { liveTurn } from "./turns.ts";
import { type MachineOptions, World } from "./world.ts";

export class Machine {
  readonly #world: World;
  #idle = true;
  #closed = false;

  constructor(options: MachineOptions) {
    this.#world = new World(options);
    this.#world.emit({ type: "session.opened", info: options.info });
  }

  get closed(): boolean {
    return this.#closed;
  }

  get idle(): boolean {
    return this.#idle;
  }

  get seq(): number {
    return this.#world.seq;
  }

  get info(): SessionInfo {
    return this.#world.info;
  }

  get frameNumber(): number {
    return this.#world.frameNumber;
  }

  /** The frame time by which `begin` must be called again, frame or no frame. */
  get deadline(): number {
    return this.#world.deadline;
  }

  /** The root's running turn. It is `ending` once its end was reported or asked for. */
  get turn(): { id: string; ending: boolean } | undefined {
    const turn = this.#world.root.running;
    return turn && { id: turn.id, ending: turn.cancelled || turn.ending !== undefined };
  }

  /** Whether a prompt sent now would open a turn of its own. */
  get free(): boolean {
    return !this.#world.root.running && this.#world.dueUntil === undefined;
  }

  /** Whether a turn or a prompt would be cut short if the agent went now. */
  get owesWork(): boolean {
    return liveTurn(this.#world) !== undefined || this.#world.queue.size > 0;
  }

  /** Moves time on to `now`, and names the frame that the next facts come from. */
  begin(now: number, frame?: Frame): void {
    const world = this.#world;
    world.frame = undefined;
    while (world.deadline <= now && !this.#closed) {
      world.now = world.deadline;
      world.at = world.options.startedAt + world.now;
      expire(world);
      this.end();
    }
    if (now > world.now) world.now = now;
    world.at = world.options.startedAt + world.now;
    if (!frame) return;
    world.frame = frame;
    world.frameNumber++;
    world.frameDiagnostics = 0;
    if (frame.ch === "file") noteLine(world, frame.path);
  }

  apply(fact: Fact): void {
    if (this.#closed) return;
    const world = this.#world;
    applyFact(world, fact);
    const { woken } = world.waiting;
    if (woken.length === 0) return;
    const { at } = world;
    for (const entry of woken) {
      world.at = entry.at;
      applyFact(world, entry.fact);
    }
    woken.length = 0;
    world.at = at;
  }

  quiet(path: string): void {
    const feed = this.#world.feeds.get(path);
    if (!feed) return;
    feed.quietAt = undefined;
    settleItem(this.#world, feed.item);
  }

  end(): void {
    const world = this.#world;
    if (world.unannounced.length > 0) announcePrompts(world);
    const idle = world.working === 0 && world.queue.size === 0 && world.draining.size === 0 && this.free;
    if (idle === this.#idle) return;
    this.#idle = idle;
    world.emit({ type: "session.activity", idle });
  }

  enqueue(id: string, parts: PromptPart[]): void {
    enqueue(this.#world, id, parts);
  }

  /** The adapter is about to write this queued prompt, under this command's id. */
  sending(promptId: string, commandId: string): void {
    const prompt = this.#world.queue.get(promptId);
    if (prompt) this.#world.sending.set(commandId, prompt);
  }

  /** Whether a queued prompt or an item has this id. */
  knows(id: string): boolean {
    return this.isQueued(id) || this.#world.options.sink.item(id) !== undefined;
  }

  isQueued(promptId: string): boolean {
    return this.#world.queue.has(promptId);
  }

  drop(promptId: string, error: Failure): void {
    const prompt = this.#world.queue.get(promptId);
    if (prompt) dropPrompt(this.#world, prompt, error);
  }

  /** A pending request, with the adapter's id for it. */
  request(id: string): { key: string; request: Request } | undefined {
    return this.#world.pending.get(id);
  }

  /** A running item, with the adapter's id for it. */
  runningItem(id: string): { key: string; kind: string; background: boolean } | undefined {
    return this.#world.running.get(id);
  }

  /** Rule 4. */
  close(error?: Failure): void {
    if (this.#closed) return;
    const world = this.#world;
    const turn = liveTurn(world);
    if (turn && error) patchTurn(world, turn, { error });
    endEverything(world);
    for (const record of world.pending.values()) world.closeRequest(record, "cancelled");
    for (const prompt of world.queue.values()) {
      dropPrompt(world, prompt, error ?? { code: "session_closed", message: "The session closed first." });
    }
    this.#reportUnplaced();
    world.draining.clear();
    world.dueUntil = undefined;
    world.deadline = Number.POSITIVE_INFINITY;
    this.end();
    this.#closed = true;
    world.emit(error ? { type: "session.closed", error } : { type: "session.closed" });
  }

  /** Content that never found its place is not dropped in silence. */
  #reportUnplaced(): void {
    const world = this.#world;
    for (const [name, entries] of world.waiting.clear()) {
      const facts = entries.map(({ fact }) => fact).filter(({ type }) => ["item", "text", "output"].includes(type));
      if (facts.length === 0) continue;
      const sample = JSON.stringify(facts.slice(0, 10)).slice(0, 2000);
      world.diagnose("unplaced", `${facts.length} facts waited for ${name}, which never came: ${sample}`);
    }
  }
}
