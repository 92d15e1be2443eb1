/** Fans each session's events out to its readers. */
import { setTimeout as sleep } from "node:timers/promises";
import { type SessionEvent, TurnwiseError } from "@turnwise/core";
import type { Catalog } from "../catalog.ts";
import { quote, shuttingDown } from "../errors.ts";
import type { Settings } from "../options.ts";
import type { SessionSummary } from "../schemas.ts";
import { chunkOf, EventStream, frameOf, type Source } from "./stream.ts";

const HEARTBEAT_MS = 15_000;
/** How soon a feed turns to the store once its session has stopped running here. */
const RECHECK_MS = 500;
/** Above what one commit holds. It bounds a chunk when another process has written far ahead. In UTF-16 units. */
const CHUNK_LENGTH = 4 * 1024 * 1024;

/** One session that has readers. Events may reach it twice or not at all: its streams fill any gap from the store. */
class Feed implements Source {
  readonly streams = new Set<EventStream>();
  readonly stopped = new AbortController();
  #frames = "";
  #last = 0;
  #first = 0;

  constructor(
    readonly logId: string,
    public head: number,
    readonly read: Source["read"],
  ) {}

  publish(event: SessionEvent): void {
    if (event.seq <= Math.max(this.head, this.#last)) return;
    if (event.seq !== this.#last + 1 || this.#frames.length > CHUNK_LENGTH) this.flush();
    if (this.#frames === "") {
      this.#first = event.seq;
      // Events that were committed together go out in one write.
      process.nextTick(() => this.flush());
    }
    this.#frames += frameOf(this.logId, event);
    this.#last = event.seq;
  }

  advance(seq: number): void {
    this.flush();
    if (seq <= this.head) return;
    this.head = seq;
    for (const stream of this.streams) stream.wake();
  }

  flush(): void {
    if (this.#frames === "") return;
    const chunk = chunkOf(this.#frames, this.#first, this.#last);
    this.#frames = "";
    this.head = chunk.last;
    for (const stream of this.streams) stream.offer(chunk);
  }

  end(flush = true): void {
    if (flush) this.flush();
    this.#frames = "";
    for (const stream of this.streams) stream.end();
  }
}

export class Feeds {
  readonly #byId = new Map<string, Feed>();
  #streams = 0;
  #closed = false;

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    /** The last event of a session that this server runs. */
    private readonly localSeq: (id: string) => number | undefined,
  ) {}

  /** Takes an event of a session that this server runs, which saves reading it back from the store. */
  publish(id: string, event: SessionEvent): void {
    this.#byId.get(id)?.publish(event);
  }

  open(session: SessionSummary, cursor: string | undefined, request: Pick<Request, "method" | "signal">): Response {
    const { limits, onError } = this.settings;
    const after = cursor === undefined ? 0 : seqOf(cursor, session);
    const headers = {
      "Content-Type": "text/event-stream",
      "Cache-Control": "no-store, no-transform",
      "X-Accel-Buffering": "no",
    };
    if (this.#closed) throw shuttingDown();
    if (request.method === "HEAD" || request.signal.aborted) return new Response(null, { headers });
    if (this.#streams >= limits.streams) {
      throw new TurnwiseError("limit_exceeded", `This server already serves ${limits.streams} event streams.`);
    }

    const feed = this.#feedOf(session);
    const stream = new EventStream(feed, after, limits.lagBytes, (error) => {
      clearInterval(heartbeat);
      request.signal.removeEventListener("abort", end);
      this.#streams--;
      feed.streams.delete(stream);
      if (feed.streams.size === 0) {
        this.#byId.delete(session.id);
        feed.stopped.abort();
      }
      if (error !== undefined && !isGone(error)) onError(error);
    });
    const heartbeat = setInterval(() => stream.heartbeat(), HEARTBEAT_MS).unref();
    const end = (): void => stream.end();
    request.signal.addEventListener("abort", end);
    feed.streams.add(stream);
    this.#streams++;
    return new Response(stream.body, { headers });
  }

  /** Ends a session's streams. Without `flush`, the events of this tick are not sent. */
  end(id: string, { flush = true } = {}): void {
    this.#byId.get(id)?.end(flush);
  }

  close(): void {
    this.#closed = true;
    for (const feed of this.#byId.values()) feed.end();
  }

  #feedOf({ id, logId, seq, readOnly }: SessionSummary): Feed {
    const known = this.#byId.get(id);
    if (known?.logId === logId) {
      known.advance(seq);
      return known;
    }
    known?.end();
    const reader = this.catalog.readerOf(id);
    const feed = new Feed(logId, seq, (after) => reader.events(id, { after }));
    this.#byId.set(id, feed);
    if (!readOnly) void this.#follow(id, feed);
    return feed;
  }

  /** Keeps a feed up to date while its session runs elsewhere or nowhere. */
  async #follow(id: string, feed: Feed): Promise<void> {
    const { store, onError } = this.settings;
    const { signal } = feed.stopped;
    try {
      while (!signal.aborted) {
        const local = this.localSeq(id);
        if (local !== undefined) {
          feed.advance(local);
          await sleep(RECHECK_MS, undefined, { signal, ref: false });
          continue;
        }
        for await (const event of store.follow(id, { after: feed.head, signal, forever: true })) {
          feed.publish(event);
          if (this.localSeq(id) !== undefined) break;
        }
        if (this.localSeq(id) === undefined) break;
      }
    } catch (error) {
      if (!signal.aborted && !isGone(error)) onError(error);
    }
    feed.end();
  }
}

function isGone(error: unknown): boolean {
  return error instanceof TurnwiseError && error.code === "not_found";
}

function seqOf(cursor: string, session: SessionSummary): number {
  const [, logId, seq] = /^(.+):(\d{1,15})$/.exec(cursor) ?? [];
  if (logId === undefined) {
    throw new TurnwiseError("invalid_argument", `${quote(cursor)} is not an event's id, which is <logId>:<seq>.`);
  }
  if (logId === session.logId && Number(seq) <= session.seq) return Number(seq);
  throw new TurnwiseError(
    "foreign_cursor",
    `The event ${quote(cursor)} is not in the log of session ${quote(session.id)}. Open the session again.`,
  );
}
