import type { Change } from "./driver.ts";
import { encodePart, isLive, keyOf, type Part, type PartOf, type Placed, type Revision, revise } from "./parts.ts";

const MIN_LAG_BYTES = 64 * 1024;

export interface Entry<Value extends Part = Part> extends Placed<Value> {
  /** Events that the part doesn't include yet. */
  revisions: Revision[];
  /** What writing the part cost last time. */
  size: number;
}

/**
 * The parts that a writer is working on: what runs, and what the next commit touches.
 *
 * To write a streaming item's row with every commit would cost the square of its length. So the row may lag, and
 * readers apply the rest from the log. Rows catch up once the log has grown by as much as they weigh, which keeps both
 * the writing and that reading linear.
 */
export class PartCache {
  readonly #entries = new Map<string, Entry>();
  readonly #dirty = new Set<Entry>();
  readonly #lagging = new Set<Entry>();
  readonly #dropped = new Set<string>();
  /** The entries that may not be needed after this commit. */
  readonly #evictable = new Set<Entry>();
  #lagBytes = 0;
  /** Deltas come in runs, and building a key for each would cost more than all else that is done with one. */
  #lastItem: Entry<PartOf<"item">> | undefined;

  /** No row lags behind the log. */
  get upToDate(): boolean {
    return this.#lagging.size === 0;
  }

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  get<Kind extends Part["kind"]>(kind: Kind, id?: string): Entry<PartOf<Kind>> | undefined {
    return this.#entries.get(keyOf(kind, id)) as Entry<PartOf<Kind>> | undefined;
  }

  item(id: string): Entry<PartOf<"item">> | undefined {
    if (this.#lastItem?.part.item.id !== id) this.#lastItem = this.get("item", id);
    return this.#lastItem;
  }

  /** Takes in a part as it is stored. */
  load({ key, position, part }: Placed): Entry {
    const entry: Entry = { key, position, part, revisions: [], size: 0 };
    this.#forget(key);
    this.#entries.set(key, entry);
    this.#evictable.add(entry);
    return entry;
  }

  add(placed: Placed): void {
    this.#dropped.delete(placed.key);
    this.touch(this.load(placed));
  }

  /** The next commit writes it. */
  touch(entry: Entry): void {
    this.#dirty.add(entry);
  }

  revise(entry: Entry, event: Revision): void {
    if (entry.revisions.push(event) === 1) this.#lagging.add(entry);
  }

  drop(key: string): void {
    this.#forget(key);
    this.#dropped.add(key);
  }

  /** What a commit of `bytes` of events must write. With `catchUp`, no row is left lagging. */
  take(bytes: number, catchUp: boolean): Pick<Change, "put" | "drop"> {
    let weight = 0;
    for (const entry of this.#lagging) if (!this.#dirty.has(entry)) weight += entry.size;
    this.#lagBytes += bytes;
    if (catchUp || this.#lagBytes >= Math.max(weight, MIN_LAG_BYTES))
      for (const entry of this.#lagging) this.touch(entry);

    const put = Array.from(this.#dirty, (entry) => {
      const { part } = entry;
      const last = entry.revisions.at(-1);
      if (part.kind === "item" && last) {
        part.item = revise(part.item, entry.revisions);
        part.seq = last.seq;
        entry.revisions = [];
        this.#lagging.delete(entry);
      }
      const row = encodePart(entry);
      entry.size = row.data.length + (row.body?.length ?? 0);
      this.#evictable.add(entry);
      return row;
    });
    const drop = [...this.#dropped];
    for (const entry of this.#evictable) {
      if (isLive(entry.part) || this.#lagging.has(entry)) continue;
      this.#entries.delete(entry.key);
    }
    // Clearing even an empty set allocates among the old objects, which only a full collection frees.
    for (const set of [this.#dirty, this.#dropped, this.#evictable]) if (set.size > 0) set.clear();
    this.#lastItem = undefined;
    if (this.upToDate) this.#lagBytes = 0;
    return { put, drop };
  }

  #forget(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#entries.delete(key);
    this.#dirty.delete(entry);
    this.#lagging.delete(entry);
    this.#evictable.delete(entry);
    this.#lastItem = undefined;
  }
}
