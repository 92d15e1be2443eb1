import { TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import { announceChange } from "./changes.ts";
import type { StoreDriver } from "./driver.ts";
import { type Head, notFound, parseHead, rowOf } from "./head.ts";
import { PartCache } from "./part-cache.ts";
import { keyOf } from "./parts.ts";
import { findRewound, missingKeys, project, rewind } from "./project.ts";
import type { SessionSummary } from "./store.ts";
import { readView, View } from "./view.ts";

/** Events for one commit. Only the first may be a rewind, which is worked out from what is stored. */
export class Batch {
  readonly events: SessionEvent[] = [];
  readonly lines: string[] = [];
  bytes = 0;

  constructor(events: SessionEvent[] = []) {
    for (const event of events) this.push(event);
  }

  push(event: SessionEvent): void {
    const line = JSON.stringify(event);
    this.events.push(event);
    this.lines.push(line);
    this.bytes += Buffer.byteLength(line);
  }
}

/**
 * Appends to one session's log, and keeps its head and parts in step within the same transaction.
 *
 * Each write names the revision that the last one left. That alone is the fence: once anyone else has written, this
 * writer never can again.
 */
export class Writer {
  /** Changes to it go out with the next commit. */
  readonly head: Head;
  readonly #driver: StoreDriver;
  readonly #cache = new PartCache();
  #revision: string | undefined;

  /** For a session that doesn't exist yet. */
  constructor(driver: StoreDriver, head: Head) {
    this.#driver = driver;
    this.head = head;
  }

  /** For a session as `view` shows it. */
  static async after(driver: StoreDriver, view: View): Promise<Writer> {
    const writer = new Writer(driver, structuredClone(view.head));
    writer.#revision = view.revision;
    await writer.#load(view);
    return writer;
  }

  /** Lets the driver begin on a batch that is complete, and waits for its commit. */
  announce({ events: [first], lines }: Batch): void {
    if (first) this.#driver.prepare?.({ firstSeq: first.seq, events: lines });
  }

  /** `false` if someone else wrote first. After that, or a rejection, the writer is of no more use. */
  async commit(batch: Batch = new Batch()): Promise<boolean> {
    const { head } = this;
    const { summary } = head;
    const { events } = batch;
    const firstSeq = summary.seq + 1;
    if (!(await this.#prepare(events))) return false;
    for (const event of events) {
      if (event.seq !== summary.seq + 1) {
        throw new TurnwiseError("invalid_argument", `Event ${event.seq} can't follow event ${summary.seq}.`);
      }
      project(head, this.#cache, event);
      summary.seq = event.seq;
      summary.updatedAt = event.seq === 1 ? event.at : Math.max(summary.updatedAt, event.at);
      if (event.seq === 1 && summary.forkedFrom === undefined) summary.createdAt = event.at;
    }
    summary.bytes += batch.bytes;
    const parts = this.#cache.take(batch.bytes, summary.status === "closed");
    if (this.#cache.upToDate) head.settled = summary.seq;

    const session = rowOf(head);
    // With the session's own words in a part too, an index of the parts is all that a search needs.
    const info = parts.put.find(({ key }) => key === keyOf("info"));
    if (info) info.search = session.search;
    const written = await this.#driver.write({
      expected: this.#revision,
      session,
      firstSeq,
      events: batch.lines,
      ...parts,
    });
    if (!written) return false;
    this.#revision = session.revision;
    announceChange(this.#driver, summary.id);
    return true;
  }

  async remove(): Promise<boolean> {
    const { id } = this.head.summary;
    const removed = this.#revision !== undefined && (await this.#driver.remove(id, this.#revision));
    if (removed) announceChange(this.#driver, id);
    return removed;
  }

  /** Has the driver give this empty session the events and parts of `original`. `false` if the driver can't. */
  async copyFrom(original: SessionSummary): Promise<boolean> {
    if (!this.#driver.copy || this.#revision === undefined) return false;
    const { head } = this;
    const { id, logId, createdAt, owner, forkedFrom } = head.summary;
    const data = await this.#driver.copy(original.id, { id, revision: this.#revision });
    const copied = data === undefined ? undefined : parseHead({ data });
    if (copied?.summary.logId !== original.logId) throw notFound(original.id);
    const { summary, settled, diagnostics, lastTurnId } = copied;
    Object.assign(head, { settled, diagnostics, lastTurnId });
    Object.assign(head.summary, summary, { id, logId, createdAt, owner, forkedFrom, importedFrom: undefined });
    await this.#driver.read(id, (reader) => this.#load(new View(reader, head)));
    // The info's row holds the id that a search finds.
    const info = this.#cache.get("info");
    if (info) this.#cache.touch(info);
    return true;
  }

  async #load(view: View): Promise<void> {
    for (const placed of await view.parts({ live: true, bodies: true })) this.#cache.load(placed);
    const lagging = Array.from((await view.lag()).keys(), (id) => keyOf("item", id));
    for (const placed of await view.parts({ keys: lagging, bodies: true })) this.#cache.add(placed);
  }

  /** Reads the stored parts that late events are about. Most batches need none. */
  async #prepare(events: SessionEvent[]): Promise<boolean> {
    const [first] = events;
    const keys = missingKeys(this.#cache, events);
    if (keys.length === 0 && first?.type !== "turns.rewound") return true;
    const found = await readView(this.#driver, this.head.summary.id, async (view) => {
      if (view.revision !== this.#revision) return undefined;
      const parts = await view.parts({ keys, bodies: true });
      return { parts, rewound: first?.type === "turns.rewound" ? await findRewound(view, first) : undefined };
    });
    if (!found) return false;
    for (const placed of found.parts) this.#cache.load(placed);
    if (found.rewound) rewind(this.head, this.#cache, found.rewound);
    return true;
  }
}
