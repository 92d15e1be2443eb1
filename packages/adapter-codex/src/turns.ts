import type { Checks } from "./checks.ts";
import { errorDetail } from "./failures.ts";
import type { LiveItems } from "./live-items.ts";
import type { Processes } from "./processes.ts";
import type { Prompts } from "./prompts.ts";
import { type Report, turnStatus } from "./report.ts";
import type { Requests } from "./requests.ts";
import type { Call, Params, Rpc } from "./rpc.ts";
import type { Settings } from "./settings.ts";
import type { Thread } from "./thread.ts";
import type { Threads } from "./threads.ts";
import { contextOf, usageFact } from "./usage.ts";
import { readResponse, readTurnEvent, readUsage, type WireTurn } from "./wire.ts";

interface Parts {
  report: Report;
  rpc: Rpc;
  threads: Threads;
  prompts: Prompts;
  settings: Settings;
  items: LiveItems;
  checks: Checks;
  requests: Requests;
  processes: Processes;
}

/** The turns of every thread: their start, their usage, their end, and the ways to cut them short. */
export class Turns {
  readonly #parts: Parts;
  /** A manual compaction. Codex runs it as a turn, which the model doesn't show. */
  #compaction: { call: Call; turn?: string } | undefined;
  /** What must be written only once the compaction is over, which a new turn would cut short. */
  #afterCompaction: (() => void)[] = [];
  /** The host's other requests for a turn: a review, a shell command of its own, a message for Codex's queue. */
  #asked: Call[] = [];
  /** The latest turn that is a review. */
  #review: string | undefined;
  #interruptWanted = false;
  #closing = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Notes a request that makes Codex start a turn without a prompt. */
  expect(call: Call): void {
    if (call.method === "thread/compact/start") this.#compaction = { call };
    else this.#asked.push(call);
  }

  /** Codex refused this request, so no turn comes of it. */
  refused(call: Call): void {
    this.#asked = this.#asked.filter((each) => each !== call);
    if (this.#compaction?.call === call) this.#compacted();
    if (call.method === "turn/start") this.#interruptWanted = false;
  }

  get compacting(): boolean {
    return this.#compaction !== undefined;
  }

  whenFree(write: () => void): void {
    if (this.#compaction) this.#afterCompaction.push(write);
    else write();
  }

  /** A review's items and its end carry the id in this result. Its `turn/started` has another, and is passed over. */
  reviewing(thread: Thread, id: string): void {
    this.#start(thread, id);
    this.#review = id;
  }

  started(thread: Thread, params: Params): void {
    const { id } = readTurnEvent(params).turn;
    if (thread.turn === undefined || thread.turn !== this.#review) this.#start(thread, id);
  }

  #start(thread: Thread, id: string): void {
    const { report, threads, prompts, settings } = this.#parts;
    if (thread.knows(id)) return;
    if (thread.turn !== undefined) this.#end(thread, { id: thread.turn, status: "interrupted" });
    thread.turn = id;
    thread.said = thread.rerouted = undefined;
    if (!thread.parent) thread.model = settings.model;
    if (thread.parent) threads.startRun(thread, id);
    else if (this.#compaction && this.#compaction.turn === undefined) {
      this.#compaction.turn = id;
      thread.name(id, undefined);
      if (this.#closing) this.interrupt(thread);
      return;
    } else {
      const prompt = prompts.opening(id);
      thread.name(id, id);
      report({ type: "turn.start", id, origin: prompt !== undefined || this.#asked.shift() ? "user" : "agent" });
      report({ type: "turn", turn: id, checkpoint: id, model: settings.model });
      if (prompt !== undefined) report({ type: "prompt.taken", id: prompt });
    }
    if (this.#closing || (thread.parent ? thread.stops : this.#interruptWanted)) this.interrupt(thread);
  }

  completed(thread: Thread, params: Params): void {
    const { turn } = readTurnEvent(params);
    if (thread.turn === undefined && !thread.knows(turn.id)) this.#start(thread, turn.id);
    if (turn.id === thread.turn) this.#end(thread, turn);
  }

  #end(thread: Thread, turn: WireTurn): void {
    const { report, threads, prompts, items, checks, requests, processes } = this.#parts;
    const status = turnStatus(turn.status);
    const { error, stopReason } = errorDetail(turn.error);
    checks.turnEnded(thread, status === "interrupted");
    items.turnEnded(thread);
    requests.turnEnded(thread);
    thread.detachChildren(report);
    if (thread.stops) processes.endAll(thread, "all");
    else if (thread.cancelled) processes.endAll(thread, "foreground");
    else if (status !== "interrupted") thread.detachCommands(report);
    thread.turn = undefined;
    thread.cancelled = thread.betweenCalls = false;
    if (thread.parent) threads.endRun(thread, status, error, stopReason);
    else if (this.#compaction?.turn === turn.id) {
      const failure =
        error ?? (status === "completed" ? undefined : { code: "aborted", message: "the compaction was cut short" });
      report({ type: "reply", id: String(this.#compaction.call.id), error: failure });
      this.#compacted();
    } else {
      report({ type: "turn.end", id: turn.id, status, error, stopReason });
      prompts.ended(turn.id, status);
    }
  }

  #compacted(): void {
    this.#compaction = undefined;
    for (const write of this.#afterCompaction.splice(0)) write();
  }

  usage(thread: Thread, params: Params): void {
    const { report, checks } = this.#parts;
    const { turnId, tokenUsage } = readUsage(params);
    const { total, last, modelContextWindow } = tokenUsage;
    if (!thread.parent) report({ type: "info", context: contextOf(last, modelContextWindow) });
    // A resume, and a turn before its first model call, repeat the total that earlier turns reached.
    if (!thread.knows(turnId) || (thread.inherited && !thread.meter.calibrated)) {
      thread.meter.skip(total);
      return;
    }
    const spent = thread.meter.count(turnId, thread.rerouted ?? thread.model, total, last);
    if (!spent) return;
    if (!thread.cancelled) {
      thread.betweenCalls = true;
      checks.callsEnded(thread);
    }
    if (!thread.meter.hasCalls(turnId)) report(usageFact(thread.place(turnId), spent));
  }

  /** One model call has ended. This comes before its tool calls have run, and the total only after them. */
  responded(thread: Thread, params: Params): void {
    const { turnId, responseId, usage } = readResponse(params);
    if (!usage || !thread.knows(turnId)) return;
    const spent = thread.meter.countCall(turnId, thread.rerouted ?? thread.model, responseId, usage);
    if (spent) this.#parts.report(usageFact(thread.place(turnId), spent));
  }

  /** An interrupt needs the turn's id, so one that comes before it waits for the turn to start. */
  interrupt(thread: Thread): void {
    const waits = thread.turn === undefined || (!thread.parent && this.compacting && !this.#closing);
    if (!thread.parent) this.#interruptWanted = waits;
    if (!waits) this.#parts.rpc.call("turn/interrupt", { threadId: thread.id, turnId: thread.turn });
  }

  /** The host wrote an interrupt. */
  interrupted(thread: Thread, turnId: unknown): void {
    if (turnId !== thread.turn) return;
    thread.cancelled = true;
    thread.detachChildren(this.#parts.report);
    if (!thread.parent && !this.compacting) this.#parts.report({ type: "cancel" });
  }

  /** Stops a subagent with all that it started, or a command's process. */
  stop(item: string, commandId: string): void {
    const { threads, processes } = this.#parts;
    const child = threads.ownedBy(item);
    if (child?.parent?.busy.has(child)) {
      this.#stopTree(child);
      child.stops?.push(commandId);
    } else if (!threads.stopWhenSpawned(item, commandId)) processes.stop(threads.all(), item, commandId);
  }

  /** Interrupts every turn, now or as it starts, so that Codex records how each ended. */
  close(): void {
    this.#closing = true;
    for (const thread of this.#parts.threads.all()) if (thread.turn !== undefined) this.interrupt(thread);
  }

  /** Whether `close` was called, and no turn runs or is about to. */
  get closed(): boolean {
    if (!this.#closing || this.compacting || this.#parts.prompts.waiting) return false;
    return [...this.#parts.threads.all()].every(({ turn, starting }) => turn === undefined && !starting);
  }

  #stopTree(thread: Thread): void {
    for (const child of thread.busy) this.#stopTree(child);
    if (thread.stops) return;
    thread.stops = [];
    this.interrupt(thread);
  }
}
