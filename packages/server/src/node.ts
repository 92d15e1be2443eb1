import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { TurnwiseError } from "@turnwise/core";
import type { Fallback, Server } from "./server.ts";
import { type Channel, readDirectly, type Sink } from "./streams/connection.ts";

/** A stream writes a heartbeat four times in this span, so a socket that is still for all of it has no reader. */
const STALLED_STREAM_MS = 60_000;
/** How long the last answers and events get to leave at shutdown. */
const SHUTDOWN_GRACE_MS = 1000;

/** Where to listen. */
export interface ListenOptions {
  /** The default, 0, takes a free one. */
  port?: number;
  /** The default is `127.0.0.1`. With another, list the server's names in its `hosts`, and put TLS in front. */
  hostname?: string;
  /** A Unix socket to listen on, in place of a port. */
  path?: string;
  /** Serves the paths outside the API, such as a page. */
  fallback?: Fallback;
}

/** A server that listens. */
export interface Listener extends AsyncDisposable {
  /** Such as `http://127.0.0.1:4100`. On a Unix socket it is `http://localhost`, and the port is 0. */
  readonly url: string;
  readonly port: number;
  /** Closes the server, with its agents, and frees the port. Safe to call twice. */
  close(): Promise<void>;
}

/** The server as a listener for `node:http` or Express. Mount it before anything that reads bodies. */
export function toNodeHandler(
  server: Server,
  { fallback }: Pick<ListenOptions, "fallback"> = {},
): (request: IncomingMessage, response: ServerResponse) => Promise<void> {
  const handle = fallback ? server.withFallback(fallback) : server.fetch;
  return getRequestListener(
    async (request, { outgoing }) => {
      const response = await handle(request);
      if (!response.body || response.headers.get("content-type") !== "text/event-stream") return response;
      outgoing.writeHead(response.status, Object.fromEntries(response.headers));
      sendStream(response.body, outgoing as ServerResponse);
      return RESPONSE_ALREADY_SENT;
    },
    { overrideGlobalObjects: false },
  );
}

/** Hono's Node adapter chains a promise to each chunk, and keeps them all for as long as the reader keeps up. */
function sendStream(body: ReadableStream<Uint8Array>, outgoing: ServerResponse): void {
  const sink: Sink = {
    enqueue: (frames) => void (outgoing.write(frames) ? queueMicrotask(pull) : outgoing.once("drain", pull)),
    close: () => void outgoing.end(),
  };
  const source = readDirectly(body, sink) ?? readAsStream(body, sink, () => outgoing.destroy());
  function pull(): void {
    try {
      source.pull();
    } catch {
      outgoing.destroy();
    }
  }
  if (outgoing.destroyed) source.stop();
  else {
    outgoing.once("close", source.stop).setTimeout(STALLED_STREAM_MS, () => outgoing.destroy());
    pull();
  }
}

function readAsStream(body: ReadableStream<Uint8Array>, sink: Sink, onError: () => void): Channel {
  const reader = body.getReader();
  const pass = ({ done, value }: ReadableStreamReadResult<Uint8Array>): void =>
    done ? sink.close() : sink.enqueue(value);
  return { pull: () => void reader.read().then(pass).catch(onError), stop: () => void reader.cancel().catch(() => {}) };
}

/** Serves over HTTP, on loopback unless told otherwise. */
export async function listen(server: Server, options: ListenOptions = {}): Promise<Listener> {
  const { port = 0, hostname = "127.0.0.1", path, fallback } = options;
  const http = createServer(toNodeHandler(server, { fallback }));

  try {
    await once(
      http.listen({ ...(path === undefined ? { port, host: hostname } : { path }), backlog: 4096 }),
      "listening",
    );
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const place = path ?? `port ${port} of ${hostname}`;
    throw code === "EADDRINUSE"
      ? new TurnwiseError("conflict", `${path ?? `Port ${port} of ${hostname}`} is in use.`, { cause })
      : new TurnwiseError("invalid_argument", `Can't listen on ${place}: ${message}`, { cause });
  }

  async function shutDown(): Promise<void> {
    const closed = new Promise((resolve) => http.close(resolve));
    await server.close();
    const sweep = setInterval(() => http.closeIdleConnections(), 10);
    const deadline = setTimeout(() => http.closeAllConnections(), SHUTDOWN_GRACE_MS);
    await closed;
    clearInterval(sweep);
    clearTimeout(deadline);
  }
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= shutDown();
    return closing;
  };

  if (path !== undefined) return { url: "http://localhost", port: 0, close, [Symbol.asyncDispose]: close };
  const bound = (http.address() as AddressInfo).port;
  const host = hostname.includes(":") ? `[${hostname}]` : hostname;
  return { url: `http://${host}:${bound}`, port: bound, close, [Symbol.asyncDispose]: close };
}
