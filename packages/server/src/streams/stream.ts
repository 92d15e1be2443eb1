/** One session's events, for one reader. */
import { setImmediate } from "node:timers/promises";
import type { SessionEvent } from "@turnwise/core";
import type { Channel, Outlet } from "./connection.ts";

/** How much of the log one read of a reader that catches up takes, in UTF-16 units. */
const CATCH_UP_LENGTH = 256 * 1024;

const encoder = new TextEncoder();

/** Consecutive events, encoded once for all their readers. */
export interface Chunk {
  first: number;
  last: number;
  bytes: Uint8Array;
}

/** What a stream reads. */
export interface Source {
  readonly logId: string;
  /** The last event that is known to be stored. */
  readonly head: number;
  read(after: number): AsyncIterable<SessionEvent>;
}

/** What happens once more than `lagBytes` wait for a reader that was up to date. */
export interface Pace {
  lagBytes: number;
  /** A connection that carries other channels too is not ended for the sake of one. */
  whenBehind: "end" | "read the store";
}

export function frameOf(logId: string, event: SessionEvent): string {
  return `id: ${logId}:${event.seq}\ndata: ${JSON.stringify(event)}\n\n`;
}

export function chunkOf(frames: string, first: number, last: number): Chunk {
  return { first, last, bytes: encoder.encode(frames) };
}

/**
 * Hands over nothing until the reader asks. What it has not been offered comes from the store at its own pace, and
 * what it has been offered waits in a queue of at most `lagBytes`.
 */
export class EventStream implements Channel {
  #queue: Chunk[] = [];
  #queuedBytes = 0;
  /** The reader has asked, and there was nothing to give. */
  #waiting = false;
  /** The reader was up to date once, so a full queue is its own slowness and not a long history. */
  #caughtUp = false;
  /** The store is being read for the reader, who may ask again meanwhile. */
  #reading = false;
  #ended = false;
  /** The stored events after `seq`. The store reads ahead, so starting afresh each time would read some many times. */
  #stored: AsyncIterator<SessionEvent> | undefined;

  constructor(
    private readonly source: Source,
    /** The last event handed over. */
    private seq: number,
    private readonly outlet: Outlet,
    private readonly pace: Pace,
    private readonly onEnd: (error?: unknown) => void,
  ) {}

  offer(chunk: Chunk): void {
    if (this.#queuedBytes > this.pace.lagBytes) {
      if (this.#caughtUp && this.pace.whenBehind === "end") {
        this.end();
        return;
      }
      this.#queue = [];
      this.#queuedBytes = 0;
    }
    this.#queue.push(chunk);
    this.#queuedBytes += chunk.bytes.length;
    this.wake();
  }

  /** The source's head has moved. */
  wake(): void {
    if (this.#waiting) this.pull();
  }

  /** Ends on an event's boundary, so the reader can come back with its last id. */
  end(error?: unknown): void {
    if (this.#ended) return;
    this.stop(error);
    this.outlet.end();
  }

  pull(): void {
    if (this.#reading || this.#ended) return;
    this.#waiting = false;
    while (this.#queue[0] && this.#queue[0].last <= this.seq) this.#take(1);
    const next = this.#queue[0];
    if (next?.first === this.seq + 1) {
      const gap = this.#queue.findIndex(
        (chunk, index) => index > 0 && chunk.first - 1 !== this.#queue[index - 1]?.last,
      );
      const chunks = this.#take(gap < 0 ? this.#queue.length : gap);
      const bytes = chunks.length === 1 ? next.bytes : Buffer.concat(chunks.map((chunk) => chunk.bytes));
      this.#stored = undefined;
      this.#caughtUp = true;
      this.#send(bytes, (chunks.at(-1) ?? next).last);
    } else if (this.seq < this.source.head) {
      const through = next ? (next.first > this.seq ? next.first - 1 : next.last) : this.source.head;
      this.#reading = true;
      this.#catchUp(through).catch((error) => this.end(error));
    } else {
      this.#stored = undefined;
      this.#caughtUp = true;
      this.#waiting = true;
    }
  }

  async #catchUp(through: number): Promise<void> {
    // An embedded store and a fast reader never wait for I/O, and would keep the agents from being heard.
    await setImmediate();
    let frames = "";
    let last = this.seq;
    while (last < through && frames.length < CATCH_UP_LENGTH && !this.#ended) {
      const isFresh = this.#stored === undefined;
      this.#stored ??= this.source.read(last)[Symbol.asyncIterator]();
      const { done, value } = await this.#stored.next();
      if (done && isFresh) return this.end();
      if (done) this.#stored = undefined;
      else {
        frames += frameOf(this.source.logId, value);
        last = value.seq;
      }
    }
    this.#reading = false;
    if (!this.#ended) this.#send(encoder.encode(frames), last);
  }

  #take(count: number): Chunk[] {
    const chunks = this.#queue.splice(0, count);
    for (const chunk of chunks) this.#queuedBytes -= chunk.bytes.length;
    return chunks;
  }

  #send(bytes: Uint8Array, seq: number): void {
    this.seq = seq;
    this.#waiting = false;
    this.outlet.send(bytes);
  }

  stop(error?: unknown): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#waiting = false;
    this.#queue = [];
    this.#stored = undefined;
    this.onEnd(error);
  }
}
