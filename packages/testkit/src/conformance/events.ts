import {
  type EventOf,
  eventSchema,
  type Item,
  LIMITS,
  ROOT_THREAD,
  type SessionEvent,
  type Totals,
} from "@turnwise/core";

/** One way in which an event stream breaks the machine's rules. */
export interface Violation {
  /** `rule 1` to `rule 14`, or `stream` for the shape and numbering of events. */
  rule: string;
  /** The event at which it showed. */
  seq: number;
  message: string;
}

/** Options of {@link checkEvents} and {@link createEventChecker}. */
export interface EventCheckOptions {
  /** The session's option of the same name. */
  maxOutputBytes?: number;
}

/** Checks a session's events from the first on, and shares no code with the machine that made them. */
export interface EventChecker {
  readonly violations: readonly Violation[];
  push(event: SessionEvent): void;
  /** Checks what need only hold between frames. Call it at the end too. */
  settle(): void;
}

interface SeenThread {
  owner?: SeenItem;
  running?: string;
  turns: number;
}

interface SeenTurn {
  threadId: string;
  items: SeenItem[];
}

interface SeenItem {
  id: string;
  kind: Item["kind"];
  turnId: string;
  status: Item["status"];
  /** How many times it began to run. */
  runs: number;
  threadId?: string;
  background?: boolean;
  untracked?: boolean;
  exitCode?: number | null;
  output?: string;
  verdict?: Item["verdict"];
}

/** The kinds of item that have each field which a delta adds to. */
const GROWING: Record<EventOf<"item.delta">["field"], Item["kind"][]> = {
  text: ["assistant", "reasoning"],
  output: ["command", "tool"],
  stderr: ["command"],
};

const KNOWN_EVENTS = new Set<string>(eventSchema.options.map(({ shape }) => shape.type.value));

export class Checker implements EventChecker {
  readonly violations: Violation[] = [];
  /** Events up to this one have passed the schema in an earlier run. */
  trustedUpTo = 0;
  readonly #maxOutputBytes: number;
  readonly #threads = new Map<string, SeenThread>([[ROOT_THREAD, { turns: 0 }]]);
  readonly #turns = new Map<string, SeenTurn>();
  readonly #items = new Map<string, SeenItem>();
  readonly #requests = new Set<string>();
  readonly #queue = new Set<string>();
  readonly #unsent = new Set<string>();
  readonly #changed = new Set<SeenItem>();
  #totals: Totals | undefined;
  #seq = 0;
  #open = false;
  #idle = true;

  constructor({ maxOutputBytes = LIMITS.outputBytes }: EventCheckOptions = {}) {
    this.#maxOutputBytes = maxOutputBytes;
  }

  push(event: SessionEvent): void {
    const expected = this.#seq + 1;
    this.#seq = event.seq;
    if (event.seq !== expected) this.#fail("stream", `event ${event.seq} came where ${expected} was due`);
    if (!KNOWN_EVENTS.has(event.type)) return;
    const issue = event.seq > this.trustedUpTo ? eventSchema.safeParse(event).error?.issues[0] : undefined;
    if (issue) this.#fail("stream", `${event.type} is malformed at ${issue.path.join(".")}: ${issue.message}`);
    else if (this.#open || event.type === "session.opened") this.#take(event);
    else this.#fail(4, `${event.type} came while the session was not open`);
  }

  settle(): void {
    for (const item of this.#changed) {
      if (item.kind === "subagent") this.#checkSubagent(item);
      if (item.kind === "command") this.#checkCommand(item);
      if (item.verdict?.decision === "deny" && item.status === "completed") {
        this.#fail(1, `${item.kind} ${item.id} is completed, although it was denied`);
      }
    }
    this.#changed.clear();
    const turnId = this.#threads.get(ROOT_THREAD)?.running;
    if (this.#idle && turnId !== undefined) this.#fail(3, `the session is idle while turn ${turnId} runs`);
  }

  #fail(rule: number | "stream", message: string): void {
    this.violations.push({ rule: rule === "stream" ? rule : `rule ${rule}`, seq: this.#seq, message });
  }

  #take(event: SessionEvent): void {
    switch (event.type) {
      case "session.opened":
        if (this.#open) this.#fail("stream", "the session opened twice");
        this.#open = true;
        // The totals that a session opens with replace the earlier ones.
        this.#totals = event.info.totals ?? this.#totals;
        break;
      case "session.updated":
        this.#count(event.patch.totals);
        break;
      case "session.activity":
        this.#idle = event.idle;
        if (!event.idle) break;
        for (const item of this.#items.values()) {
          if (this.#isWork(item)) this.#fail(3, `the session went idle while ${item.kind} ${item.id} ran`);
        }
        break;
      case "session.closed":
        this.#close();
        break;
      case "thread.added":
        this.#addThread(event);
        break;
      case "turn.started":
        this.#startTurn(event);
        break;
      case "turn.updated":
        if (!this.#turns.has(event.turnId)) this.#fail("stream", `turn ${event.turnId} is unknown`);
        if (event.patch.status && this.#threads.get(event.threadId)?.running === event.turnId) {
          this.#fail(1, `turn ${event.turnId} got a status without ending`);
        }
        break;
      case "turn.ended":
        this.#endTurn(event);
        break;
      case "turns.rewound":
        for (const turnId of event.turnIds) this.#forget(turnId);
        break;
      case "item.started":
        this.#startItem(event);
        break;
      case "item.delta":
      case "item.updated":
      case "item.ended":
        this.#changeItem(event);
        break;
      case "request.opened":
        if (this.#requests.has(event.request.id)) this.#fail("stream", `request ${event.request.id} opened twice`);
        this.#requests.add(event.request.id);
        break;
      case "request.updated":
        if (!this.#requests.has(event.request.id)) this.#fail("stream", `request ${event.request.id} is not pending`);
        break;
      case "request.closed":
        if (!this.#requests.delete(event.requestId)) this.#fail("stream", `request ${event.requestId} is not pending`);
        break;
      case "prompt.queued":
        if (this.#queue.has(event.prompt.id)) this.#fail(3, `prompt ${event.prompt.id} was queued twice`);
        this.#unsent.delete(event.prompt.id);
        this.#queue.add(event.prompt.id);
        break;
      case "prompt.held":
        if (!this.#queue.has(event.promptId)) this.#fail(3, `prompt ${event.promptId} is held, but not in the queue`);
        break;
      case "prompt.dequeued":
        this.#dequeue(event);
        break;
    }
  }

  #dequeue({ promptId, turnId, error, unsent }: EventOf<"prompt.dequeued">): void {
    if (!this.#queue.delete(promptId) && !this.#unsent.delete(promptId)) {
      this.#fail(3, `prompt ${promptId} is not in the queue`);
    }
    if ((turnId === undefined) === (error === undefined) || (unsent && !error)) {
      this.#fail(3, `prompt ${promptId} must leave the queue either for a turn or with a reason`);
    }
    if (unsent) this.#unsent.add(promptId);
  }

  /** Time and calls are never given back, not by a rewind either. */
  #count(totals: Totals | undefined): void {
    for (const name of ["ms", "toolCalls"] as const) {
      if (totals && totals[name] < (this.#totals?.[name] ?? 0)) this.#fail("stream", `the total of ${name} fell`);
    }
    this.#totals = totals ?? this.#totals;
  }

  /** Whether `idle()` must wait for the item: it runs, and neither it nor a subagent above it is untracked. */
  #isWork(item: SeenItem): boolean {
    for (let each: SeenItem | undefined = item; each && item.status === "running"; ) {
      if (each.untracked) return false;
      each = this.#threads.get(this.#turns.get(each.turnId)?.threadId ?? "")?.owner;
    }
    return item.status === "running";
  }

  #close(): void {
    this.#open = false;
    for (const { running } of this.#threads.values()) {
      if (running !== undefined) this.#fail(4, `turn ${running} runs in a closed session`);
    }
    for (const { id, kind, status } of this.#items.values()) {
      if (status === "running") this.#fail(4, `${kind} ${id} runs in a closed session`);
    }
    for (const id of this.#requests) this.#fail(4, `request ${id} is pending in a closed session`);
    for (const id of this.#queue) this.#fail(4, `prompt ${id} is queued in a closed session`);
  }

  #addThread({ threadId, parentItemId }: EventOf<"thread.added">): void {
    const owner = this.#items.get(parentItemId);
    if (this.#threads.has(threadId)) this.#fail(5, `thread ${threadId} was added twice`);
    else if (owner?.threadId !== threadId) this.#fail(5, `no subagent ${parentItemId} owns thread ${threadId}`);
    else this.#threads.set(threadId, { owner, turns: 0 });
  }

  #startTurn({ threadId, turnId, origin }: EventOf<"turn.started">): void {
    const thread = this.#threads.get(threadId);
    if (!thread) return void this.#fail("stream", `thread ${threadId} is unknown`);
    if (this.#turns.has(turnId)) return void this.#fail(1, `turn ${turnId} started twice`);
    if (thread.running !== undefined) this.#fail(1, `turn ${turnId} started while turn ${thread.running} ran`);
    if ((origin === "parent") !== (thread.owner !== undefined)) {
      this.#fail(5, `a turn of origin ${origin} can't be in thread ${threadId}`);
    }
    thread.running = turnId;
    thread.turns++;
    this.#turns.set(turnId, { threadId, items: [] });
    if (thread.owner && thread.turns > thread.owner.runs) {
      this.#fail(8, `turn ${turnId} was made up: subagent ${thread.owner.id} did not run again`);
    }
  }

  #endTurn({ threadId, turnId }: EventOf<"turn.ended">): void {
    const thread = this.#threads.get(threadId);
    if (thread?.running !== turnId) return void this.#fail(1, `turn ${turnId} ended, but was not running`);
    thread.running = undefined;
    if (thread.owner) this.#changed.add(thread.owner);
    for (const { id, kind, status, background, untracked } of this.#turns.get(turnId)?.items ?? []) {
      if (status === "running" && !background && !untracked) {
        this.#fail(2, `${kind} ${id} is no background work, but runs on after turn ${turnId}`);
      }
    }
  }

  #forget(turnId: string): void {
    const turn = this.#turns.get(turnId);
    const thread = turn && this.#threads.get(turn.threadId);
    if (thread?.running === turnId) thread.running = undefined;
    this.#turns.delete(turnId);
    for (const item of turn?.items ?? []) {
      this.#items.delete(item.id);
      this.#changed.delete(item);
      if (item.threadId === undefined) continue;
      for (const [id, { threadId }] of this.#turns) if (threadId === item.threadId) this.#forget(id);
      this.#threads.delete(item.threadId);
    }
  }

  #startItem({ item, itemId, threadId, turnId, before }: EventOf<"item.started">): void {
    const turn = this.#turns.get(turnId);
    if (turn?.threadId !== threadId) return void this.#fail("stream", `thread ${threadId} has no turn ${turnId}`);
    if (this.#items.has(itemId)) return void this.#fail(9, `${item.kind} ${itemId} appeared twice`);
    if (item.status !== "running") this.#fail(1, `${item.kind} ${itemId} started as ${item.status}`);
    if (before !== undefined && this.#items.get(before)?.turnId !== turnId) {
      this.#fail("stream", `${item.kind} ${itemId} goes before ${before}, which is not in its turn`);
    }
    const seen: SeenItem = { ...item, turnId, runs: 1 };
    this.#items.set(itemId, seen);
    this.#changed.add(seen);
    turn.items.push(seen);
  }

  #changeItem(event: EventOf<"item.delta" | "item.updated" | "item.ended">): void {
    const item = this.#items.get(event.itemId);
    if (item?.turnId !== event.turnId) return void this.#fail("stream", `turn ${event.turnId} has no ${event.itemId}`);
    const name = `${item.kind} ${item.id}`;
    this.#changed.add(item);
    if (event.type === "item.delta") {
      if (!GROWING[event.field].includes(item.kind)) this.#fail("stream", `${name} has no ${event.field} to add to`);
      if (event.field === "output") item.output = ((item.output ?? "") + event.text).slice(event.drop);
    } else if (event.type === "item.ended") {
      if (item.status !== "running") this.#fail(1, `${name} ended twice`);
      const child = item.threadId === undefined ? undefined : this.#threads.get(item.threadId)?.running;
      if (child !== undefined) this.#fail(7, `${name} ended before its child's turn ${child}`);
      item.status = event.status;
    } else {
      const { status } = event.patch;
      if (status && item.status === "running") this.#fail(1, `${name} became ${status} without ending`);
      else if (status === "running" && item.kind !== "subagent") this.#fail(1, `${name} runs again after its end`);
      else if (status === "running") item.runs++;
      Object.assign(item, event.patch);
    }
  }

  #checkSubagent({ id, status, threadId = "" }: SeenItem): void {
    const childRuns = this.#threads.get(threadId)?.running !== undefined;
    if (childRuns !== (status === "running")) {
      this.#fail(5, `subagent ${id} is ${status}, but its thread has ${childRuns ? "a" : "no"} running turn`);
    }
  }

  #checkCommand({ id, status, exitCode, output = "" }: SeenItem): void {
    if (status === "completed" && exitCode) this.#fail(13, `command ${id} is completed with exit code ${exitCode}`);
    // A UTF-16 unit takes at most three bytes, so most outputs need no counting.
    if (output.length * 3 > this.#maxOutputBytes && Buffer.byteLength(output) > this.#maxOutputBytes) {
      this.#fail(14, `command ${id} keeps more than ${this.#maxOutputBytes} bytes of output`);
    }
  }
}

/** Makes an {@link EventChecker}, to check events as they come. */
export function createEventChecker(options?: EventCheckOptions): EventChecker {
  return new Checker(options);
}

/** Every rule that these events break. They must be a session's from its first, and may stop at any frame. */
export function checkEvents(events: Iterable<SessionEvent>, options?: EventCheckOptions): Violation[] {
  const checker = new Checker(options);
  for (const event of events) checker.push(event);
  checker.settle();
  return checker.violations;
}
