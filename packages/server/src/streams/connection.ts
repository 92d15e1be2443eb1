/** The responses that stream server-sent events. */
import { type Failure, TurnwiseError } from "@turnwise/core";
import type { User } from "../access.ts";
import { shuttingDown } from "../errors.ts";
import type { Settings } from "../options.ts";

const HEARTBEAT_MS = 15_000;
const HEARTBEAT = Buffer.from(":\n\n");
const HEADERS = {
  "Content-Type": "text/event-stream",
  "Cache-Control": "no-store, no-transform",
  "X-Accel-Buffering": "no",
};

/** One thing that a connection carries: a session's events, or a live list. */
export interface Channel {
  /** Asks for one call of the outlet's `send`, now or when there is something to send. */
  pull(): void;
  /** Nothing more is wanted. */
  stop(): void;
}

/** Where a channel's frames go. */
export interface Outlet {
  send(frames: Uint8Array): void;
  /** The channel has no more. */
  end(error?: Failure): void;
}

/** Takes a connection's bytes: one `enqueue` for each `pull`, and at the end whatever is left. */
export type Sink = Pick<ReadableStreamDefaultController<Uint8Array>, "close"> & { enqueue(frames: Uint8Array): void };

const byBody = new WeakMap<ReadableStream, Connection>();

/**
 * Has a body that nobody has read go to `sink` instead, if it is an open connection's. That saves the stream's promises
 * for each delivery, which with a thousand readers show in the event loop's delay.
 */
export function readDirectly(body: ReadableStream, sink: Sink): Channel | undefined {
  return byBody.get(body)?.redirect(sink);
}

export function namedFrame(event: string, data: unknown): Uint8Array {
  return Buffer.from(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`);
}

/** One response. It asks a channel for more only once the reader has taken the last, so it holds one piece of each. */
class Connection {
  readonly body: ReadableStream<Uint8Array>;
  #sink!: Sink;
  readonly #channels = new Set<Channel>();
  /** Some servers and proxies hold the headers back until the first byte. */
  #due: Uint8Array[] = [HEARTBEAT];
  /** The channels that have not been asked since they last sent. */
  #served: Channel[] = [];
  /** The reader has asked, and there was nothing to give. */
  #waiting = false;
  #ended = false;

  constructor(private readonly onEnd: () => void) {
    this.body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#sink = controller;
        },
        pull: () => this.#pull(),
        cancel: () => this.#release(),
      },
      { highWaterMark: 0 },
    );
    byBody.set(this.body, this);
  }

  redirect(sink: Sink): Channel | undefined {
    if (this.#ended) return undefined;
    this.#sink = sink;
    return { pull: () => this.#pull(), stop: () => this.#release() };
  }

  /** Adds a channel. Each of its pieces is sent after `prefix`, and `onEnd` is called if it ends by itself. */
  add(open: (outlet: Outlet) => Channel, onEnd: Outlet["end"], prefix?: Uint8Array): void {
    const channel = open({
      send: (frames) => {
        this.#served.push(channel);
        if (prefix) this.#due.push(prefix);
        this.write(frames);
      },
      end: (error) => {
        this.#channels.delete(channel);
        onEnd(error);
      },
    });
    this.#channels.add(channel);
    this.#served.push(channel);
  }

  write(...frames: Uint8Array[]): void {
    if (this.#ended) return;
    this.#due.push(...frames);
    if (this.#waiting) this.#flush();
  }

  heartbeat(): void {
    if (this.#waiting) this.write(HEARTBEAT);
  }

  /** Ends between two events, so the reader can come back with its last id. */
  end(): void {
    if (this.#ended) return;
    const last = this.#due.splice(0);
    this.#release();
    for (const frames of last) this.#sink.enqueue(frames);
    this.#sink.close();
  }

  #pull(): void {
    if (this.#ended) return;
    this.#waiting = false;
    // Only once all that is due has gone, so that nothing is read ahead of the reader.
    if (this.#due.length === 0) for (const channel of this.#served.splice(0)) channel.pull();
    if (this.#due.length > 0) this.#flush();
    else this.#waiting = true;
  }

  #flush(): void {
    const due = this.#due;
    this.#due = [];
    this.#waiting = false;
    this.#sink.enqueue(due.length === 1 ? (due[0] as Uint8Array) : Buffer.concat(due));
  }

  #release(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#due = [];
    for (const channel of this.#channels) channel.stop();
    this.onEnd();
  }
}

/** The open connections, within their limits. */
export class Connections {
  readonly #all = new Set<Connection>();
  readonly #countByUser = new Map<string, number>();
  #closed = false;

  constructor(private readonly settings: Settings) {}

  /** `fill` adds the channels. */
  open(
    user: User | undefined,
    { method, signal }: Pick<Request, "method" | "signal">,
    fill: (connection: Connection) => void,
  ): Response {
    const { streams, streamsPerUser, reauthenticateMs } = this.settings.limits;
    if (this.#closed) throw shuttingDown();
    if (method === "HEAD" || signal.aborted) return new Response(null, { headers: HEADERS });
    if (this.#all.size >= streams) {
      throw new TurnwiseError("limit_exceeded", `This server already serves ${streams} event streams.`);
    }
    if (user && (this.#countByUser.get(user.id) ?? 0) >= streamsPerUser) {
      throw new TurnwiseError("limit_exceeded", `You already have ${streamsPerUser} event streams open.`);
    }

    const connection = new Connection(() => {
      clearInterval(heartbeat);
      clearTimeout(expiry);
      signal.removeEventListener("abort", end);
      this.#all.delete(connection);
      this.#count(user, -1);
    });
    const end = (): void => connection.end();
    const heartbeat = setInterval(() => connection.heartbeat(), HEARTBEAT_MS).unref();
    const expiry = user && reauthenticateMs > 0 ? setTimeout(end, reauthenticateMs).unref() : undefined;
    signal.addEventListener("abort", end);
    this.#all.add(connection);
    this.#count(user, 1);
    fill(connection);
    return new Response(connection.body, { headers: HEADERS });
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#all) connection.end();
  }

  #count(user: User | undefined, change: number): void {
    if (!user) return;
    const count = (this.#countByUser.get(user.id) ?? 0) + change;
    if (count > 0) this.#countByUser.set(user.id, count);
    else this.#countByUser.delete(user.id);
  }
}
