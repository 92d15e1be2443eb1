/** Fans each session's events out to its readers. */
import { type SessionEvent, type SessionState, TurnwiseError } from "@turnwise/core";
import type { Catalog } from "../catalog.ts";
import { quote } from "../errors.ts";
import type { Settings } from "../options.ts";
import type { SessionSummary } from "../schemas.ts";
import type { Channel, Outlet } from "./connection.ts";
import { chunkOf, EventStream, frameOf, type Pace, type Source } from "./stream.ts";

/** Above what one commit holds. It bounds a chunk when another process has written far ahead. In UTF-16 units. */
const CHUNK_LENGTH = 4 * 1024 * 1024;

/** One session that has readers. Events may reach it twice or not at all: its streams fill any gap from the store. */
class Feed implements Source {
  readonly streams = new Set<EventStream>();
  /** Set while the events are read from the store. */
  following: AbortController | undefined;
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
  /** The sessions that run in this process, whose events come through `publish`. */
  readonly #local = new Map<string, SessionState>();

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
  ) {}

  /** A session has begun to run in this process, or with no state, has stopped. */
  runsHere(id: string, state: SessionState | undefined): void {
    if (state) this.#local.set(id, state);
    else this.#local.delete(id);
    const feed = this.#byId.get(id);
    if (feed) this.#chooseSource(id, feed);
  }

  /** Takes an event of a session that runs here, which saves reading it back from the store. */
  publish(id: string, event: SessionEvent): void {
    this.#byId.get(id)?.publish(event);
  }

  /** Sends a session's events after `after` to `outlet`. */
  open(session: SessionSummary, after: number, outlet: Outlet, whenBehind: Pace["whenBehind"]): Channel {
    const { limits, onError } = this.settings;
    const feed = this.#feedOf(session);
    const stream = new EventStream(feed, after, outlet, { lagBytes: limits.lagBytes, whenBehind }, (error) => {
      feed.streams.delete(stream);
      if (feed.streams.size === 0) {
        this.#byId.delete(session.id);
        feed.following?.abort();
      }
      if (error !== undefined && !isGone(error)) onError(error);
    });
    feed.streams.add(stream);
    return stream;
  }

  /** Ends a session's streams. Without `flush`, the events of this tick are not sent. */
  end(id: string, { flush = true } = {}): void {
    this.#byId.get(id)?.end(flush);
  }

  /** Offers the readers the events of this tick. */
  flush(): void {
    for (const feed of this.#byId.values()) feed.flush();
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
    if (!readOnly) this.#chooseSource(id, feed);
    return feed;
  }

  #chooseSource(id: string, feed: Feed): void {
    const state = this.#local.get(id);
    feed.following?.abort();
    feed.following = state ? undefined : new AbortController();
    if (state) feed.advance(state.seq);
    if (feed.following) void this.#follow(id, feed, feed.following.signal);
  }

  /** Keeps a feed up to date while its session runs elsewhere or nowhere. */
  async #follow(id: string, feed: Feed, signal: AbortSignal): Promise<void> {
    const { store, onError } = this.settings;
    try {
      for await (const event of store.follow(id, { after: feed.head, signal, forever: true })) feed.publish(event);
    } catch (error) {
      if (!signal.aborted && !isGone(error)) onError(error);
    }
    if (!signal.aborted) feed.end();
  }
}

function isGone(error: unknown): boolean {
  return error instanceof TurnwiseError && error.code === "not_found";
}

/** The event that a cursor names, or 0 for none. */
export function seqOf(cursor: string | undefined, session: SessionSummary): number {
  if (cursor === undefined) return 0;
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
