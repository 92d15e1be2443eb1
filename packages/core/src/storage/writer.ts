import { TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { StoreDriver } from "./driver.ts";
import { type Head, rowOf } from "./head.ts";
import { PartCache } from "./part-cache.ts";
import { keyOf } from "./parts.ts";
import { findRewound, missingKeys, project, rewind } from "./project.ts";
import { readView, type View } from "./view.ts";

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
    const cache = writer.#cache;
    writer.#revision = view.revision;
    for (const placed of await view.parts({ live: true, bodies: true })) cache.load(placed);
    const lagging = Array.from((await view.lag()).keys(), (id) => keyOf("item", id));
    for (const placed of await view.parts({ keys: lagging, bodies: true })) cache.add(placed);
    return writer;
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
    const written = await this.#driver.write({
      expected: this.#revision,
      session,
      firstSeq,
      events: batch.lines,
      ...parts,
    });
    if (written) this.#revision = session.revision;
    return written;
  }

  async remove(): Promise<boolean> {
    return this.#revision !== undefined && this.#driver.remove(this.head.summary.id, this.#revision);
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
