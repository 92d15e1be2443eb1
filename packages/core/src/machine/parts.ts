import type { Fact } from "../contract/fact.ts";
import type { Frame } from "../contract/frame.ts";
import type { SessionEvent, Unstamped } from "../model/event.ts";
import type { Item } from "../model/item.ts";
import { LIMITS } from "../model/limits.ts";
import type { Outcome, RequestOption } from "../model/request.ts";
import type { SessionInfo, Snapshot } from "../model/session.ts";
import { ROOT_THREAD } from "../model/thread.ts";
import {
  type Feed,
  type Hold,
  type ItemRecord,
  type PromptRecord,
  type RequestRecord,
  ThreadRecord,
  type TurnRecord,
} from "./records.ts";
import { Waiting } from "./waiting.ts";

const KEPT_LINE = 64 * 1024;
/** A line with thousands of faults must not be copied as often. */
const LINE_COPIES = 10;

/** Where events go, and where the machine reads content back, so that it is held once. */
export interface EventSink {
  apply(event: SessionEvent): void;
  item(id: string): Item | undefined;
}

/** What the machine asks of a live host. */
export interface Effects {
  watch(path: string): void;
  drain(path: string): void;
  /** Turn away a request that is past the limit. */
  refuse(request: string, option: RequestOption): void;
}

export interface MachineOptions {
  info: SessionInfo;
  sink: EventSink;
  /** The time of frame time 0. */
  startedAt: number;
  /** Without them this is a replay, in which time alone makes a file quiet. */
  effects?: Effects;
  maxOutputBytes?: number;
  /** A closed session whose log this one continues. */
  previous?: Snapshot;
  /** Keeps request ids apart from those of other sessions. */
  nonce?: string;
}

/** All that the machine's steps share. */
export class World {
  readonly root = new ThreadRecord(ROOT_THREAD);
  /** The root's turns, those of earlier runs included. */
  readonly history: { id: string; checkpoint?: string | undefined; record?: TurnRecord }[];
  /** By the adapter's ids, like the maps below. */
  readonly threads = new Map<string, ThreadRecord>();
  readonly items = new Map<string, ItemRecord>();
  /** For an item that can't be placed yet, the fact that will start it. */
  readonly unplaced = new Map<string, Fact>();
  readonly requests = new Map<string, RequestRecord>();
  /** How the host settled a request about an item that has not started yet. */
  readonly verdicts = new Map<string, Outcome>();
  /** `undefined` once the prompt was taken or refused. */
  readonly sent = new Map<string, PromptRecord | undefined>();

  /** By public id, like the maps below. */
  readonly queue = new Map<string, PromptRecord>();
  readonly pending = new Map<string, RequestRecord>();
  readonly running = new Map<string, ItemRecord>();

  /** The app's prompts whose lines have not come back yet, by command id. */
  readonly sending = new Map<string, PromptRecord>();
  readonly unannounced: PromptRecord[] = [];
  readonly feeds = new Map<string, Feed>();
  readonly held = new Set<ItemRecord>();
  /** Items that had to end before their feeds were drained. Their last lines are still due. */
  readonly draining = new Map<ItemRecord, Hold>();
  readonly waiting = new Waiting();

  /** Sets this run's ids apart from those of earlier runs. */
  readonly prefix: string;
  readonly hadHistory: boolean;
  info: SessionInfo;
  seq: number;
  /** How many running items `idle()` waits for. */
  working = 0;
  replaying = false;

  frame: Frame | undefined;
  frameNumber = 0;
  frameDiagnostics = 0;
  /** Frame time, which all deadlines are in. */
  now = 0;
  /** The time that events get. */
  at: number;
  /** No deadline is earlier. */
  deadline = Number.POSITIVE_INFINITY;
  dueUntil: number | undefined;
  cancelExpiresAt: number | undefined;

  constructor(readonly options: MachineOptions) {
    const { previous } = options;
    this.info = options.info;
    this.at = options.startedAt;
    this.seq = previous?.seq ?? 0;
    this.prefix = previous ? `${previous.seq}:` : "";
    this.history = previous?.threads[0]?.turns.map(({ id, checkpoint }) => ({ id, checkpoint })) ?? [];
    this.hadHistory = this.history.length > 0;
  }

  emit(event: Unstamped): void {
    const stamped = event as SessionEvent;
    stamped.seq = ++this.seq;
    stamped.at = this.at;
    this.options.sink.apply(stamped);
  }

  diagnose(code: string, message: string): void {
    const { frame } = this;
    const line = frame && "line" in frame && this.frameDiagnostics++ < LINE_COPIES ? frame.line : undefined;
    const cut = line !== undefined && line.length > KEPT_LINE;
    this.emit({
      type: "diagnostic",
      diagnostic: {
        code,
        message: cut ? `${message} (the line is cut here, from ${line.length} characters)` : message,
        ...(frame && { frame: this.frameNumber }),
        ...(line !== undefined && { line: cut ? structuredClone(line.slice(0, KEPT_LINE)) : line }),
      },
    });
  }

  closeRequest(record: RequestRecord, outcome: Outcome): void {
    record.outcome = outcome;
    this.pending.delete(record.request.id);
    this.emit({ type: "request.closed", requestId: record.request.id, outcome });
  }

  /** Keeps a fact until `waiting.wake(kind, key)`. */
  wait(kind: string, key: string, fact: Fact): undefined {
    if (this.waiting.size < LIMITS.waitingFacts) this.waiting.add(`${kind} ${key}`, { fact, at: this.at });
    else this.diagnose("limit_exceeded", `Over ${LIMITS.waitingFacts} facts wait for something that never came.`);
    return undefined;
  }

  /** The frame time `delay` from now, by which the machine will have been woken. */
  after(delay: number): number {
    this.deadline = Math.min(this.deadline, this.now + delay);
    return this.now + delay;
  }

  /** The public id for an adapter's. The app chooses some ids too, so it may be taken. */
  publicId(key: string): string {
    const id = this.prefix + key;
    return this.queue.has(id) || this.options.sink.item(id) ? `${id}~${this.seq}` : id;
  }
}
