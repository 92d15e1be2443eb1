import type { Change } from "./driver.ts";
import { type Pack, packEvents } from "./packs.ts";

/** In characters of JSON: a commit that is packed before it is written, and what a session writes between compactions. */
const [LARGE_COMMIT, COMPACT_EVERY] = [128 * 1024, 256 * 1024];
/** The bounds of a pack. A single event may be larger. */
const [MIN_PACK_BYTES, MAX_PACK_BYTES, MAX_PACK_EVENTS] = [1024, 512 * 1024, 2048];

/** What a {@link Compactor} does to one session. Each call is a transaction of its own, and changes no revision. */
export interface SessionCompaction {
  /** The first `limit` events after `after` that still have a row each, in order, with their sizes. */
  sizes(after: number, limit: number): Promise<[seq: number, bytes: number][]>;
  /** Those rows from `first` to `last`, in order. */
  lines(first: number, last: number): Promise<string[]>;
  /** Puts the pack in place of its rows, if they are all still there. */
  replace(pack: Pack): Promise<void>;
  /** Adds some of the session's parts to the search index. `false` once none is left. */
  index(): Promise<boolean>;
}

/** The packs that were begun before their commit's turn came. */
const prepared = new WeakMap<string[], Promise<Pack>>();

function lengthOf({ events }: Pick<Change, "events">): number {
  return events.reduce((sum, line) => sum + line.length, 0);
}

/** The first rows that follow each other and fit in a pack. */
function firstRun(sizes: [seq: number, bytes: number][]): { first: number; last: number; bytes: number } | undefined {
  const first = sizes[0]?.[0];
  if (first === undefined) return undefined;
  const run = { first, last: first - 1, bytes: 0 };
  for (const [seq, bytes] of sizes) {
    if (seq !== run.last + 1 || run.bytes >= MAX_PACK_BYTES) break;
    run.last = seq;
    run.bytes += bytes;
  }
  return run;
}

/**
 * For a driver that packs events and indexes parts: it does both in the background, so that no commit waits for them.
 * Readers get the same before and after, so work that fails or is cut short is simply left for the next time.
 */
export class Compactor {
  /** By session, how much was written since it was last compacted. */
  readonly #written = new Map<string, number>();
  readonly #due = new Set<string>();
  #working: Promise<void> | undefined;

  /** `find` gives `undefined` for a session that is gone. */
  constructor(private readonly find: (id: string) => Promise<SessionCompaction | undefined>) {}

  /** The events of a large change as a pack, to write in place of a row for each. */
  static pack(change: Pick<Change, "firstSeq" | "events">): Promise<Pack> | undefined {
    if (lengthOf(change) < LARGE_COMMIT) return undefined;
    return prepared.get(change.events) ?? packEvents(change.firstSeq, change.events);
  }

  /** For a driver's `prepare`: begins the pack that `pack` will give. */
  static prepare(change: Pick<Change, "firstSeq" | "events">): void {
    const pack = Compactor.pack(change);
    // Its commit may never come.
    pack?.catch(() => {});
    if (pack) prepared.set(change.events, pack);
  }

  /** Call it after each write. A session is compacted as it grows, and when it closes. */
  written(change: Change): void {
    const { id, status } = change.session;
    const length = (this.#written.get(id) ?? 0) + lengthOf(change);
    if (length < COMPACT_EVERY && status !== "closed") {
      this.#written.set(id, length);
      return;
    }
    this.#written.delete(id);
    this.#due.add(id);
    this.#working ??= this.#work();
  }

  /** Compacts one session at once, and tells how many events each step has been through. */
  async compact(id: string, onStep?: (events: number) => void): Promise<void> {
    const session = await this.find(id);
    if (!session) return;
    for (let after = 0, more = true; more; ) {
      const sizes = await session.sizes(after, MAX_PACK_EVENTS);
      const run = firstRun(sizes);
      if (!run) break;
      const count = run.last - run.first + 1;
      const lines = run.bytes < MIN_PACK_BYTES ? [] : await session.lines(run.first, run.last);
      if (lines.length === count) await session.replace(await packEvents(run.first, lines));
      onStep?.(count);
      // What a running session has added meanwhile waits for the next time, or it would end up in tiny packs.
      more = count < sizes.length || count === MAX_PACK_EVENTS;
      after = run.last;
    }
    while (await session.index());
  }

  /** Resolves when no work is left. */
  async idle(): Promise<void> {
    await this.#working;
  }

  async #work(): Promise<void> {
    for (const id of this.#due) {
      this.#due.delete(id);
      await this.compact(id).catch(() => {});
    }
    this.#working = undefined;
  }
}
