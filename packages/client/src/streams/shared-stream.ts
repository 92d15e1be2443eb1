import type { Failure } from "@turnwise/core";
import type { EventSourceMessage } from "eventsource-parser";
import { pause, sleep, type Transport } from "../transport.ts";
import { isFinal, readStream } from "./read.ts";
import type { Carrier, Message, Subscriber } from "./subscription.ts";

/** A stream lasts at least this long before a new subscriber replaces it, so that events flow while many subscribe. */
const MIN_OPEN_MS = 30;
/** A subscription that is no longer wanted is ignored, and left out of the stream after this long. */
const PRUNE_MS = 5000;
/** A stream that the server ends after this long has only expired, so the next is opened with no word of it. */
const EXPIRED_MS = 1000;
/** A hidden tab with a connection of its own listens for the first span, and then lets it go for the second. */
const [HIDDEN_LISTEN_MS, HIDDEN_REST_MS] = [1000, 5000];

/**
 * One `POST /events` for many subscribers. The server keeps nothing between two of these, so any server can take the
 * next: a new subscriber just has the stream opened again, with everyone's cursor.
 */
class SharedStream {
  readonly subscribers = new Map<string, Subscriber>();
  #nextKey = 0;
  #running = false;
  /** Aborted to end the present stream or pause. */
  #attempt = new AbortController();
  #opening = false;
  #openedAt = 0;
  #outdated = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly transport: Transport,
    /** The page, if the connection is to be let go while that is hidden. */
    private readonly page: Document | undefined,
  ) {}

  subscribe(subscriber: Subscriber): () => void {
    const key = `${this.#nextKey++}`;
    this.subscribers.set(key, subscriber);
    this.#outdated = true;
    if (!this.#running) void this.#run();
    else if (!this.#opening) this.#reopenSoon();
    return () => {
      if (!this.subscribers.delete(key)) return;
      if (this.subscribers.size === 0) this.#attempt.abort();
      else this.#timer ??= setTimeout(this.#reopen, PRUNE_MS);
    };
  }

  readonly #reopen = (): void => this.#attempt.abort();

  #reopenSoon(): void {
    const wait = Math.min(this.#openedAt + MIN_OPEN_MS - Date.now(), MIN_OPEN_MS);
    clearTimeout(this.#timer);
    if (wait > 0) this.#timer = setTimeout(this.#reopen, wait);
    else this.#reopen();
  }

  async #run(): Promise<void> {
    this.#running = this.#opening = true;
    this.page?.addEventListener("visibilitychange", this.#reopen);
    // Those that subscribe in the same tick share the first request.
    await Promise.resolve();
    for (let failures = 0; this.subscribers.size > 0; ) {
      this.#attempt = new AbortController();
      const { signal } = this.#attempt;
      const startedAt = Date.now();
      const { error, heard, resting } = await this.#read(signal);
      const expired = !error && Date.now() - startedAt > EXPIRED_MS;
      if (resting) await sleep(HIDDEN_REST_MS, signal);
      else if (signal.aborted || expired) failures = 0;
      else if (isFinal(error)) this.#endAll(error);
      else {
        this.#tellAll({ type: "lost", error });
        failures = heard ? 0 : failures + 1;
        await pause(failures, signal);
      }
    }
    clearTimeout(this.#timer);
    this.page?.removeEventListener("visibilitychange", this.#reopen);
    this.#running = false;
  }

  async #read(signal: AbortSignal): Promise<{ error?: Failure; heard: boolean; resting: boolean }> {
    const subscriptions = Array.from(this.subscribers, ([key, { topic }]) => ({ key, ...topic() }));
    const rest = new AbortController();
    let restTimer: ReturnType<typeof setTimeout> | undefined;
    let key = "";
    let heard = false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#outdated = false;
    this.#opening = true;
    const hangUp = (): void => rest.abort();
    signal.addEventListener("abort", hangUp);
    const error = await readStream({
      open: (each) => this.transport.stream("/events", { body: { subscriptions }, signal: each }),
      signal: rest.signal,
      onOpen: () => {
        this.#opening = false;
        this.#openedAt = Date.now();
        if (this.#outdated) this.#reopenSoon();
        if (this.page?.hidden) restTimer = setTimeout(hangUp, HIDDEN_LISTEN_MS);
      },
      onEvent: (event) => {
        if (event.event === "to") key = JSON.parse(event.data);
        else this.#deliver(key, event);
        heard ||= event.id !== undefined;
      },
    });
    clearTimeout(restTimer);
    this.#opening = false;
    return { error, heard, resting: rest.signal.aborted && !signal.aborted };
  }

  #deliver(key: string, { event, data, id }: EventSourceMessage): void {
    const subscriber = this.subscribers.get(key);
    if (event === undefined || event === "list") subscriber?.hear({ type: "data", data, id });
    else if (event === "open") subscriber?.hear({ type: "open" });
    else if (event === "end") {
      this.subscribers.delete(key);
      subscriber?.hear({ type: "end", error: JSON.parse(data).error });
      if (this.subscribers.size === 0) this.#attempt.abort();
    }
  }

  #tellAll(message: Message): void {
    for (const subscriber of [...this.subscribers.values()]) subscriber.hear(message);
  }

  /** A server that lacks the route is told apart from a session that is gone. */
  #endAll(error: Failure | undefined): void {
    const all = [...this.subscribers.values()];
    this.subscribers.clear();
    const reason = error?.code === "not_found" ? { ...error, code: "unsupported" } : error;
    for (const subscriber of all) subscriber.hear({ type: "end", error: reason });
  }
}

/** Opens another stream only when the others are full. A page has few connections, so it fills each to the server's limit. */
export function streamPool(transport: Transport, { restsWhenHidden }: { restsWhenHidden: boolean }): Carrier {
  const page: Document | undefined = globalThis.document;
  const capacity = page ? 1000 : 100;
  const streams: SharedStream[] = [];
  return {
    subscribe(subscriber) {
      const free = streams.find(({ subscribers }) => subscribers.size < capacity);
      const stream = free ?? new SharedStream(transport, restsWhenHidden ? page : undefined);
      if (!free) streams.push(stream);
      return stream.subscribe(subscriber);
    },
  };
}
