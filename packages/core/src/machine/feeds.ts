import { QUIET_MS } from "../contract/frame.ts";
import type { Clock } from "./clock.ts";
import type { Feed, Hold, ItemRecord } from "./records.ts";

/** The longest that a file which keeps growing can delay an end. */
const MAX_HOLD_MS = 5000;

/** Follows files on a live host. A replay has none, and time alone makes a file quiet there. */
export interface FileFollower {
  watch(path: string): void;
  drain(path: string): void;
}

/** The files that feed items, and the ends that wait for them to be drained (rules 7 and 10). */
export class Feeds {
  readonly #byPath = new Map<string, Feed>();
  readonly #held = new Set<ItemRecord>();
  /** Items that had to end before their feeds were drained. Their last lines are still due. */
  readonly #draining = new Map<ItemRecord, Hold>();

  constructor(
    private readonly clock: Clock,
    private readonly follower: FileFollower | undefined,
  ) {}

  /** The items whose reported end is being held. */
  get held(): ReadonlySet<ItemRecord> {
    return this.#held;
  }

  get draining(): ReadonlyMap<ItemRecord, Hold> {
    return this.#draining;
  }

  add(item: ItemRecord, path: string): void {
    if (this.#byPath.has(path)) return;
    const feed = { path, item, quietAt: undefined };
    this.#byPath.set(path, feed);
    item.feeds = [...(item.feeds ?? []), feed];
    this.follower?.watch(path);
    if (item.status !== "running" || item.hold) this.#drain(item);
  }

  /** Follows the item's files again, from where they were left. */
  resume(item: ItemRecord): void {
    this.#draining.delete(item);
    for (const feed of item.feeds ?? []) {
      feed.quietAt = undefined;
      this.follower?.watch(feed.path);
    }
  }

  /** A new line starts a replay's wait for quiet afresh. */
  noteLine(path: string): void {
    const feed = this.#byPath.get(path);
    if (feed?.quietAt !== undefined) feed.quietAt = Math.max(feed.quietAt, this.clock.now + QUIET_MS);
  }

  /** Gives the item that the file feeds. */
  noteQuiet(path: string): ItemRecord | undefined {
    const feed = this.#byPath.get(path);
    if (feed) feed.quietAt = undefined;
    return feed?.item;
  }

  /** Marks as quiet each file whose wait is over, and says whether the item's hold or drain is over too. */
  expire(item: ItemRecord): boolean {
    for (const feed of item.feeds ?? []) if (this.clock.isOver(feed.quietAt)) feed.quietAt = undefined;
    return this.clock.isOver((item.hold ?? this.#draining.get(item))?.expiresAt);
  }

  hold(item: ItemRecord, until: string | undefined): void {
    item.hold = this.#beginHold(item, until);
    this.#held.add(item);
    if (item.hold.foreground) item.turn.holds++;
  }

  /** The item is ending. If its feeds are not drained yet, that goes on without it. */
  dropHold(item: ItemRecord): void {
    if (item.hold?.foreground) item.turn.holds--;
    if (item.hold) this.#held.delete(item);
    const drain = item.feeds && (item.hold ?? this.#beginHold(item));
    if (drain && this.#stillDraining(item, drain)) this.#draining.set(item, drain);
    item.hold = undefined;
  }

  endDrainIfDone(item: ItemRecord): void {
    const drain = item.feeds && this.#draining.get(item);
    if (drain && !this.#stillDraining(item, drain)) this.#draining.delete(item);
  }

  close(): void {
    this.#draining.clear();
  }

  #beginHold(item: ItemRecord, until?: string): Hold {
    this.#drain(item);
    return { expiresAt: this.clock.after(MAX_HOLD_MS), foreground: !item.background, until };
  }

  #drain(item: ItemRecord): void {
    for (const feed of item.feeds ?? []) {
      feed.quietAt = this.follower ? Number.POSITIVE_INFINITY : this.clock.after(QUIET_MS);
      this.follower?.drain(feed.path);
    }
  }

  #stillDraining(item: ItemRecord, drain: Hold): boolean {
    return drain.expiresAt > this.clock.now && !isDrained(item, drain);
  }
}

export function isDrained({ markers, feeds = [] }: ItemRecord, { until }: Hold): boolean {
  if (until !== undefined && markers?.has(until)) return true;
  return feeds.every((feed) => feed.quietAt === undefined);
}
