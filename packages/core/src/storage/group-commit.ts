import { type Failure, failureOf, TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { Claim } from "./claim.ts";
import type { JournalSink } from "./journal.ts";
import { clearOwner } from "./recovery.ts";
import { Batch } from "./writer.ts";

const BATCH_EVENTS = 2048;
const BATCH_BYTES = 2 * 1024 * 1024;

/**
 * Commits a session's events in groups: all that comes in one tick, or while the commit before is under way, goes in
 * one transaction. No timer is involved, so a lone event waits for nothing but the disk.
 */
export class GroupCommit {
  /** Why nothing more will be committed. */
  failure: Failure | undefined;
  /** While set, a `session.closed` is just history, and the session stays a draft if it is one. */
  copying = false;
  readonly #claim: Claim;
  readonly #sink: JournalSink | undefined;
  #waiting: Batch[] = [];
  #draining: Promise<void> | undefined;
  #congestion: { promise: Promise<void>; resolve: () => void } | undefined;
  #closing: Promise<void> | undefined;
  #abandonCommit: ((error: unknown) => void) | undefined;

  constructor(claim: Claim, sink?: JournalSink) {
    this.#claim = claim;
    this.#sink = sink;
    const { lost } = claim.lease;
    if (lost?.aborted) queueMicrotask(() => void this.#fail(lost.reason));
    else lost?.addEventListener("abort", () => void this.#fail(lost.reason));
  }

  append(event: SessionEvent): void {
    if (this.failure || this.#closing) return;
    let batch = this.#waiting.at(-1);
    if (!batch || batch.events.length >= BATCH_EVENTS || batch.bytes >= BATCH_BYTES || event.type === "turns.rewound") {
      if (batch) this.#claim.writer.announce(batch);
      batch = new Batch();
      this.#waiting.push(batch);
    }
    batch.push(event);
    this.#draining ??= this.#drain();
  }

  /** A promise while more than one full batch waits. */
  congestion(): Promise<void> | undefined {
    if (this.#waiting.length <= 1) return undefined;
    if (!this.#congestion) {
      let resolve = (): void => {};
      const promise = new Promise<void>((done) => {
        resolve = done;
      });
      this.#congestion = { promise, resolve };
    }
    return this.#congestion.promise;
  }

  /** Waits until all that was appended is committed, and rejects if it never will be. */
  async flush(): Promise<void> {
    await this.#draining;
    if (this.failure) throw new TurnwiseError(this.failure.code, this.failure.message);
  }

  /** Stores the changes that were made to the head itself. */
  async commitHead(): Promise<void> {
    await this.flush();
    if (!(await this.#claim.writer.commit())) throw this.#takenOver();
  }

  /** Makes a closed copy a session in its own right, with no owner. */
  async finishCopy(): Promise<void> {
    await this.flush();
    const { head } = this.#claim.writer;
    head.draft = undefined;
    clearOwner(head);
    await this.commitHead();
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #drain(): Promise<void> {
    const { head } = this.#claim.writer;
    while (this.#waiting.length > 0) {
      await new Promise((resolve) => setImmediate(resolve));
      const batch = this.#waiting.shift();
      if (!batch) break;
      // Once this commit is on its way, so that the next batch fills while the database works.
      if (this.#congestion) setImmediate(() => this.#endCongestion());
      if (!this.copying) {
        head.draft = undefined;
        // Whoever hears of the close may resume the session at once, so the owner goes in the same commit.
        if (batch.events.at(-1)?.type === "session.closed") clearOwner(head);
      }
      try {
        if (!(await this.#commit(batch))) throw this.#takenOver();
        if (!this.failure) this.#sink?.committed(batch.events);
      } catch (error) {
        await this.#fail(error);
      }
    }
    this.#draining = undefined;
  }

  /** The loss of the lease ends the wait for a commit that may never be answered. */
  #commit(batch: Batch): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#abandonCommit = reject;
      this.#claim.writer.commit(batch).then(resolve, reject);
    });
  }

  #takenOver(): TurnwiseError {
    const session = `Session ${JSON.stringify(this.#claim.writer.head.summary.id)}`;
    return new TurnwiseError("owner_lost", `${session} was taken from this process, which had shown no sign of life.`);
  }

  #endCongestion(): void {
    if (this.#waiting.length > 1) return;
    this.#congestion?.resolve();
    this.#congestion = undefined;
  }

  /** Without its lease the session counts as orphaned, and the next reader that can write recovers it. */
  async #fail(error: unknown): Promise<void> {
    if (this.failure) return;
    this.failure = failureOf(error, "store_error");
    this.#abandonCommit?.(error);
    this.#waiting = [];
    this.#endCongestion();
    const { lease } = this.#claim;
    const released = lease.release();
    // With a lost lease the agent must stop at once, and the database is out of reach anyway.
    if (!lease.lost?.aborted) await released;
    this.#sink?.failed(this.failure);
  }

  async #close(): Promise<void> {
    await this.#draining;
    if (this.failure) return;
    const { writer, lease } = this.#claim;
    try {
      if (writer.head.draft) await writer.remove();
      else if (writer.head.lease !== undefined && writer.head.summary.status === "closed") {
        clearOwner(writer.head);
        await writer.commit();
      }
    } catch {
      // Every event is stored, and recovery will do the same tidying.
    }
    await lease.release();
  }
}
