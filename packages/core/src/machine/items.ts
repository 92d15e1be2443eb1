import type { Fact } from "../contract/fact.ts";
import type { EndStatus, Item } from "../model/item.ts";
import type { Deferred } from "./deferred.ts";
import type { Log } from "./log.ts";
import { type ItemRecord, unlessRewound } from "./records.ts";

/** The items, and which of them run. */
export class Items {
  /** By the adapter's ids, like the next map. */
  readonly #byKey = new Map<string, ItemRecord>();
  /** For an item that can't be placed yet, the fact that will start it. */
  readonly #unplaced = new Map<string, Fact>();
  /** The items that prompts became. A fact can name one only as its `after`. */
  readonly #prompts = new Map<string, ItemRecord>();
  /** By public id. */
  readonly #running = new Map<string, ItemRecord>();
  /** How many items are `awaited`. */
  #awaited = 0;

  constructor(
    private readonly log: Log,
    private readonly deferred: Deferred,
  ) {}

  /** Whether an item runs that `idle()` waits for. */
  get working(): boolean {
    return this.#awaited > 0;
  }

  get running(): ReadonlyMap<string, ItemRecord> {
    return this.#running;
  }

  /** The item of this adapter's id, even if it was rewound. */
  get(key: string): ItemRecord | undefined {
    return this.#byKey.get(key);
  }

  /** The item of this adapter's id, if the session still shows it. */
  shown(key: string | undefined): ItemRecord | undefined {
    return key === undefined ? undefined : unlessRewound(this.#byKey.get(key));
  }

  /** The item that a fact is about. If there is none yet, the fact waits for it. */
  find(fact: Fact & { id: string }): ItemRecord | undefined {
    return unlessRewound(this.#byKey.get(fact.id) ?? this.deferred.until("item", fact.id, fact));
  }

  /** Whether an earlier fact about this item is waiting to start it. */
  waitsToStart(fact: Fact & { id: string }): boolean {
    return this.#unplaced.size > 0 && (this.#unplaced.get(fact.id) ?? fact) !== fact;
  }

  startLater(fact: Fact & { id: string }): undefined {
    this.#unplaced.set(fact.id, fact);
    return undefined;
  }

  /** Lets later facts find the item by its key. */
  register(record: ItemRecord): void {
    if (this.#unplaced.size > 0) this.#unplaced.delete(record.key);
    this.#byKey.set(record.key, record);
  }

  registerPrompt(key: string, record: ItemRecord): void {
    this.#prompts.set(key, record);
    this.deferred.wake("item", key);
  }

  /** The item that a fact's `after` names. */
  predecessor(key: string): ItemRecord | undefined {
    return this.#byKey.get(key) ?? this.#prompts.get(key);
  }

  /** Puts a running item in its turn, right after `previous` or else first. */
  start(record: ItemRecord, item: Item, previous: ItemRecord | undefined): void {
    const { turn, id } = record;
    record.next = previous ? previous.next : turn.first;
    if (previous) previous.next = record;
    else turn.first = record;
    if (!record.next) turn.last = record;
    this.markRunning(record);
    const event = { type: "item.started" as const, threadId: turn.thread.id, turnId: turn.id, itemId: id, item };
    this.log.emit(record.next ? { ...event, before: record.next.id } : event);
  }

  markRunning(item: ItemRecord): void {
    item.status = "running";
    item.turn.running.add(item);
    this.#running.set(item.id, item);
    this.setUntracked(item, item.untracked);
  }

  setUntracked(item: ItemRecord, untracked: boolean): void {
    item.untracked = untracked;
    this.#setAwaited(item, item.status === "running" && !untracked);
  }

  end(item: ItemRecord, status: EndStatus): void {
    const { turn } = item;
    item.status = status;
    turn.running.delete(item);
    this.#running.delete(item.id);
    this.#setAwaited(item, false);
    this.log.emit({ type: "item.ended", threadId: turn.thread.id, turnId: turn.id, itemId: item.id, status });
  }

  /** Corrects how an item ended. */
  revise(item: ItemRecord, status: EndStatus): void {
    item.status = status;
    this.log.patchItem(item, { status });
  }

  #setAwaited(item: ItemRecord, awaited: boolean): void {
    if (item.awaited !== awaited) this.#awaited += awaited ? 1 : -1;
    item.awaited = awaited;
  }
}
