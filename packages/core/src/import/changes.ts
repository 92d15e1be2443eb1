import type { Unstamped } from "../model/event.ts";
import type { EndStatus, Item } from "../model/item.ts";
import type { SessionInfo, Snapshot } from "../model/session.ts";
import { ROOT_THREAD, type Turn, type TurnEnd } from "../model/thread.ts";
import { align } from "./align.ts";
import type { Spool } from "./spool.ts";
import { differing, type Stored } from "./stored.ts";

/** With no `at`, the event is dated like the one before. */
export type Dated = Unstamped & { at?: number };
type Events = Generator<Dated>;
type InTurn = { threadId: string; turnId: string };
type OnItem = InTurn & { itemId: string };

/** What only a running agent knows, and a transcript has blank. */
const LIVE_INFO = ["configOptions", "slashCommands"];

function pick<Fields extends object>(from: Fields, fields: string[]): Partial<Fields> {
  return Object.fromEntries(Object.entries(from).filter(([field]) => fields.includes(field))) as Partial<Fields>;
}

function turnsByThread({ threads }: Snapshot): Map<string, Turn[]> {
  return new Map(threads.map(({ id, turns }) => [id, turns]));
}

/** The events that take a stored session to what its transcript says now. There are none if it says the same. */
export class Changes {
  readonly #stored: Stored;
  readonly #spool: Spool;
  readonly #known: Map<string, Turn[]>;
  readonly #fresh: Map<string, Turn[]>;
  /** The ids that the stored session will still hold after the rewind. */
  readonly #taken = { turns: new Set<string>(), items: new Set<string>() };

  constructor(stored: Stored, spool: Spool) {
    this.#stored = stored;
    this.#spool = spool;
    this.#known = turnsByThread(stored.outline);
    this.#fresh = turnsByThread(spool.outline());
  }

  *events(): Events {
    const { outline, imported } = this.#stored;
    const { info, diagnostics } = this.#spool.outline();
    const { pairs, rewound, added } = align(this.#stored, this.#fresh.get(ROOT_THREAD) ?? []);
    const turns = this.#known.get(ROOT_THREAD) ?? [];
    const kept = turns.slice(0, turns.length - rewound.length);
    this.#take(kept);

    if (rewound.length > 0)
      yield { type: "turns.rewound", threadId: ROOT_THREAD, turnIds: rewound.map(({ id }) => id) };
    for (const [stored, fresh] of pairs) yield* this.#mergeTurn(ROOT_THREAD, stored, fresh);
    for (const turn of added) yield* this.#addTurn(ROOT_THREAD, turn);

    // After a live run, what it said of the session, its resume token above all, is newer than the transcript's.
    const last = kept.at(-1);
    if (added.length === 0 && last && !imported.has(last.id)) return;
    const fixed = ["capabilities", ...(outline.info.renamed ? ["title"] : [])];
    const fields = differing(outline.info, info)
      .filter((field) => !fixed.includes(field))
      .filter((field) => !LIVE_INFO.includes(field) || (info[field as keyof SessionInfo] as unknown[]).length > 0);
    if (fields.length > 0) yield { type: "session.updated", patch: pick(info, fields) };
    const told = new Set(outline.diagnostics.map(({ message }) => message));
    for (const diagnostic of diagnostics) if (!told.has(diagnostic.message)) yield { type: "diagnostic", diagnostic };
  }

  #take(turns: Turn[]): void {
    for (const turn of turns) {
      this.#taken.turns.add(turn.id);
      for (const item of turn.items) {
        this.#taken.items.add(item.id);
        if (item.kind === "subagent") this.#take(this.#known.get(item.threadId) ?? []);
      }
    }
  }

  *#addTurn(threadId: string, { id, origin, status, startedAt, endedAt, items, ...detail }: Turn): Events {
    const turnId = this.#taken.turns.has(id) ? `${this.#stored.outline.seq}:${id}` : id;
    const where = { threadId, turnId };
    yield { type: "turn.started", ...where, origin, at: startedAt };
    for (const item of items) yield* this.#addItem(where, item.id);
    if (Object.keys(detail).length > 0) yield { type: "turn.updated", ...where, patch: detail };
    yield { type: "turn.ended", ...where, status: status as TurnEnd, at: endedAt };
  }

  *#addItem(where: InTurn, itemId: string, before?: string): Events {
    if (this.#taken.items.has(itemId)) return;
    const { endedAt, ...item } = this.#spool.item(itemId) as Item;
    const place = { ...where, itemId, ...(before !== undefined && { before }) };
    yield { type: "item.started", ...place, item: { ...item, status: "running" }, at: item.startedAt };
    if (item.kind === "subagent") {
      yield { type: "thread.added", threadId: item.threadId, parentItemId: itemId };
      yield* this.#addRuns({ ...where, itemId }, item.threadId, this.#fresh.get(item.threadId) ?? []);
    }
    yield { type: "item.ended", ...where, itemId, status: item.status as EndStatus, at: endedAt };
  }

  /** The turns of a running subagent. Its item ends and runs again between them, as it did when they were live. */
  *#addRuns(on: OnItem, threadId: string, turns: Turn[]): Events {
    for (const [index, turn] of turns.entries()) {
      yield* this.#addTurn(threadId, turn);
      if (index === turns.length - 1) return;
      yield { type: "item.ended", ...on, status: turn.status as EndStatus };
      yield { type: "item.updated", ...on, patch: { status: "running" } };
    }
  }

  /** Nothing is taken away here: a subagent whose file has since been deleted keeps what it had. */
  *#mergeTurn(threadId: string, stored: Turn, fresh: Turn): Events {
    const where = { threadId, turnId: stored.id };
    const known = new Set(stored.items.map(({ id }) => id));
    let missing: string[] = [];
    for (const item of fresh.items) {
      if (!known.has(item.id)) missing.push(item.id);
      else {
        for (const id of missing) yield* this.#addItem(where, id, item.id);
        missing = [];
        yield* this.#mergeItem(where, item);
      }
    }
    for (const id of missing) yield* this.#addItem(where, id);
    const fields = differing(stored, fresh);
    if (fields.length > 0) yield { type: "turn.updated", ...where, patch: pick(fresh, fields) as object };
  }

  *#mergeItem(where: InTurn, outline: Item): Events {
    const on = { ...where, itemId: outline.id };
    const fields = this.#stored.stale.get(outline.id);
    if (fields) yield { type: "item.updated", ...on, patch: pick(this.#spool.item(outline.id) as Item, fields) };
    if (outline.kind !== "subagent") return;

    const { threadId } = outline;
    const known = this.#known.get(threadId) ?? [];
    const fresh = this.#fresh.get(threadId) ?? [];
    for (const [index, stored] of known.entries()) {
      const turn = fresh[index];
      if (turn) yield* this.#mergeTurn(threadId, stored, turn);
    }
    if (fresh.length <= known.length) return;
    const { status, endedAt } = this.#spool.item(outline.id) as Item;
    yield { type: "item.updated", ...on, patch: { status: "running" } };
    yield* this.#addRuns(on, threadId, fresh.slice(known.length));
    yield { type: "item.ended", ...on, status: status as EndStatus, at: endedAt };
  }
}
