import type { Fact, FactOf } from "../contract/fact.ts";
import {
  ROOT_THREAD,
  type Turn,
  type TurnDetail,
  type TurnEnd,
  type TurnNotes,
  withRetriesApart,
} from "../model/thread.ts";
import { overAllAttempts, retriesOf } from "./attempts.ts";
import { changes } from "./changes.ts";
import type { Clock } from "./clock.ts";
import type { Deferred } from "./deferred.ts";
import type { Log } from "./log.ts";
import { isRewound, ThreadRecord, TurnRecord } from "./records.ts";
import { markCancelled } from "./status.ts";

/** How long an agent has to act on an interrupt before its turn is ended without it. */
export const CANCEL_GRACE_MS = 10_000;

const DETAIL = new Set<keyof TurnDetail>(["usage", "usageByModel", "error", "stopReason", "model", "checkpoint"]);

/** One of the agent's own root turns. It has a record if it is of this run, and otherwise the turn as it was stored. */
interface HistoryEntry {
  id: string;
  record?: TurnRecord;
  stored?: Turn;
}

/** The threads and their turns. */
export class Turns {
  readonly root = new ThreadRecord(ROOT_THREAD);
  /** The agent is replaying earlier turns. */
  replaying = false;
  /** No more turns will start. */
  closed = false;
  readonly #history: HistoryEntry[];
  readonly #beforeHandOver: ReadonlySet<string>;
  readonly #hadHistory: boolean;
  /** The child threads, by the adapter's names for them. */
  readonly #threads = new Map<string, ThreadRecord>();
  #dueUntil: number | undefined;
  #cancelExpiresAt: number | undefined;

  constructor(
    private readonly log: Log,
    private readonly clock: Clock,
    private readonly deferred: Deferred,
    earlier: readonly Turn[],
  ) {
    const before = log.info.handOver?.turns ?? 0;
    this.#beforeHandOver = new Set(earlier.slice(0, before).map(({ id }) => id));
    this.#history = withRetriesApart(earlier.slice(before)).map((stored) => ({ id: stored.id, stored }));
    this.#hadHistory = earlier.length > 0;
  }

  /** The root's last turn with this agent. */
  get last(): Readonly<HistoryEntry> | undefined {
    return this.#history.at(-1);
  }

  /** The id of the root's last turn, with any agent. */
  get lastShownId(): string | undefined {
    return this.last?.id ?? [...this.#beforeHandOver].at(-1);
  }

  /** The root's turns of earlier runs with this agent. */
  get stored(): Turn[] {
    return this.#history.flatMap(({ stored }) => stored ?? []);
  }

  /** Whether one of the root's turns with this agent has a prompt. */
  get hasPrompt(): boolean {
    return this.#history.some(({ record, stored }) => {
      for (let item = record?.first; item; item = item.next) if (item.kind === "user") return true;
      return stored?.items.some(({ kind }) => kind === "user");
    });
  }

  /** Whether the root has this turn, and whether it is the present agent's. */
  placeOf(id: string): "agent" | "beforeHandOver" | undefined {
    if (this.#beforeHandOver.has(id)) return "beforeHandOver";
    return this.#history.findLast((entry) => entry.id === id) && "agent";
  }

  /** The root's turn, unless its end has been reported. */
  get live(): TurnRecord | undefined {
    const turn = this.root.running;
    return turn?.ending ? undefined : turn;
  }

  /** The agent is about to start a turn by itself. */
  get due(): boolean {
    return this.#dueUntil !== undefined;
  }

  /** The agent is replaying turns that the session already holds. */
  get repeating(): boolean {
    return this.replaying && this.#hadHistory;
  }

  thread(key: string | undefined): ThreadRecord | undefined {
    return key === undefined ? this.root : this.#threads.get(key);
  }

  nameThread(thread: ThreadRecord, key: string): void {
    if (this.#threads.has(key)) return;
    this.#threads.set(key, thread);
    this.deferred.wake("thread", key);
  }

  /** The turn that a fact is about. If there is none yet, the fact waits for it. */
  find(fact: Fact & { thread?: string; turn?: string }): TurnRecord | undefined {
    const thread = this.thread(fact.thread);
    if (!thread) return this.deferred.until("thread", fact.thread ?? "", fact);
    const turn =
      fact.turn === undefined
        ? (thread.last ?? this.deferred.until("turn in", thread.id, fact))
        : this.named(thread, fact.turn, fact);
    return turn && isRewound(turn) ? undefined : turn;
  }

  /** A record for the root's last turn, if that is of an earlier run and so has none. */
  lastStored(): TurnRecord | undefined {
    const stored = this.last?.stored;
    return stored && Object.assign(new TurnRecord(stored.id, this.root), { status: stored.status });
  }

  /** Lets the facts that wait for this run's first turn look for another place. */
  close(): void {
    this.closed = true;
    if (this.last?.stored) this.deferred.wake("turn in", this.root.id);
  }

  /** The turn of this name. If there is none yet, the fact waits for it. */
  named(thread: ThreadRecord, key: string, fact: Fact): TurnRecord | undefined {
    return thread.turns.get(key) ?? this.deferred.until(`turn of ${thread.id}`, key, fact);
  }

  name(turn: TurnRecord, key: string): TurnRecord {
    turn.named = true;
    turn.thread.turns.set(key, turn);
    this.deferred.wake(`turn of ${turn.thread.id}`, key);
    return turn;
  }

  /** Starts a turn in a thread where none runs. */
  start(thread: ThreadRecord, origin: Turn["origin"], key: string | undefined): TurnRecord {
    const isRoot = thread === this.root;
    const turn = new TurnRecord(`${isRoot ? this.log.prefix : `${thread.id}-`}turn-${++thread.turnCount}`, thread);
    thread.last = turn;
    if (isRoot) {
      this.#history.push({ id: turn.id, record: turn });
      this.#dueUntil = undefined;
    }
    this.log.emit({ type: "turn.started", threadId: thread.id, turnId: turn.id, origin });
    if (isRoot && this.log.info.handOver) this.annotate(turn.id, { agent: this.log.info.agent });
    this.deferred.wake("turn in", thread.id);
    if (key !== undefined) this.name(turn, key);
    return turn;
  }

  /** Lets the agent's next turn go on as this root turn. */
  continue(turn: TurnRecord, key: string | undefined): TurnRecord {
    const next = new TurnRecord(turn.id, this.root);
    turn.attempts ??= [turn];
    turn.attempts.push(next);
    Object.assign(next, { attempts: turn.attempts, check: turn.check, failure: turn.failure });
    Object.assign(turn, { status: "completed", ending: undefined, awaitsCheck: false });
    this.root.last = next;
    this.#history.push({ id: next.id, record: next });
    this.#dueUntil = undefined;
    this.annotate(turn.id, { retries: retriesOf(turn.attempts) });
    return key === undefined ? next : this.name(next, key);
  }

  /** Adds the runtime's own notes to a root turn of any run. */
  annotate(turnId: string, patch: TurnNotes): void {
    this.log.emit({ type: "turn.updated", threadId: this.root.id, turnId, patch });
  }

  patch(turn: TurnRecord, detail: TurnDetail): void {
    const patch = changes<TurnDetail>(turn.detail, detail, DETAIL);
    if (!patch) return;
    if (patch.usage) patch.usage = { ...patch.usage };
    Object.assign(turn.detail, patch);
    const shown = turn.attempts ? overAllAttempts(patch, turn.attempts) : patch;
    this.log.emit({ type: "turn.updated", threadId: turn.thread.id, turnId: turn.id, patch: shown });
  }

  end(turn: TurnRecord, status: TurnEnd): void {
    turn.status = status;
    if (turn.thread === this.root) this.#cancelExpiresAt = undefined;
    this.log.emit({ type: "turn.ended", threadId: turn.thread.id, turnId: turn.id, status });
  }

  /** Corrects how a turn ended. */
  revise(turn: TurnRecord, status: TurnEnd): void {
    if (turn.status === status) return;
    turn.status = status;
    this.log.emit({ type: "turn.updated", threadId: turn.thread.id, turnId: turn.id, patch: { status } });
  }

  /** The host has asked the agent to stop the live turn. */
  cancel(): void {
    const turn = this.live;
    if (!turn || turn.cancelled) return;
    this.#cancelExpiresAt = this.clock.after(CANCEL_GRACE_MS);
    markCancelled(turn);
  }

  setDue(withinMs: number): void {
    this.#dueUntil = withinMs > 0 ? this.clock.after(withinMs) : undefined;
  }

  /** Ends the waits that are over, and gives the live turn if the agent has ignored its cancel for too long. */
  expire(): TurnRecord | undefined {
    if (this.clock.isOver(this.#dueUntil)) this.#dueUntil = undefined;
    if (!this.clock.isOver(this.#cancelExpiresAt)) return undefined;
    this.#cancelExpiresAt = undefined;
    return this.live;
  }

  /** The place in the root's history from which a rewind removes turns, if it removes any. */
  rewindPoint({ count, checkpoint }: FactOf<"rewind">): number | undefined {
    const history = this.#history;
    const first =
      checkpoint === undefined
        ? Math.max(0, history.length - (count ?? 0))
        : history.findIndex((turn) => (turn.record?.detail ?? turn.stored)?.checkpoint === checkpoint);
    return first >= 0 && first < history.length ? first : undefined;
  }

  /** Marks the root's turns from there on as rewound, and gives their ids. */
  removeFrom(point: number): string[] {
    const gone = this.#history.splice(point);
    for (const { record } of gone) if (record) record.rewound = true;
    this.root.last = this.#history.at(-1)?.record;
    return [...new Set(gone.map(({ id }) => id))];
  }
}
