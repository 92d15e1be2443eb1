import type { ConnectContext, Connection, Launch } from "../contract/adapter.ts";
import type { Signal } from "../contract/frame.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { parseJson } from "../model/json.ts";
import { LIMITS } from "../model/limits.ts";
import { type HttpMessage, type HttpRequest, readRequest } from "./http-lines.ts";
import { linesOf, TOO_LONG, TOO_LONG_REASON } from "./lines.ts";

/** When a server's events stop, its exit usually follows, and tells more. */
const EXIT_WAIT_MS = 500;

/** How to talk to an agent's server. */
export interface HttpOptions {
  /** The path of its server-sent events. The session closes when that stream ends. */
  events: string;
  /** Sent with every request, and never recorded. */
  headers?: Record<string, string>;
}

/** An agent that is a server, for {@link spawnHttp}. */
export interface ServerLaunch extends Omit<Launch, "input" | "receive">, HttpOptions {
  /** The port on 127.0.0.1, if this line of its stdout or stderr says that it listens there. */
  portOf(line: string): number | undefined;
}

/** `fetch` keeps the reason of a failure in its cause. */
function reasonOf(error: unknown): string {
  return messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
}

function jsonOrText(text: string): unknown {
  const value = parseJson(text);
  return value === undefined ? text : value;
}

async function bodyOf(response: Response): Promise<unknown> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of response.body ?? []) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length > LIMITS.lineBytes) throw new TurnwiseError("limit_exceeded", `The response ${TOO_LONG_REASON}`);
  }
  return jsonOrText(text + decoder.decode());
}

function frameOf(message: HttpMessage): Signal {
  return { ch: "out", line: JSON.stringify(message) };
}

async function readEvents(stream: AsyncIterable<Uint8Array>, receive: (signal: Signal) => void): Promise<void> {
  let name: string | undefined;
  let data: string[] = [];
  let size = 0;
  for await (const lines of linesOf(stream)) {
    for (const line of lines) {
      if (line === "" || line === "\r") {
        if (size > LIMITS.lineBytes)
          receive({ ch: "skip", code: "limit_exceeded", reason: `An event ${TOO_LONG_REASON}` });
        else if (data.length > 0) receive(frameOf({ type: "event", name, data: jsonOrText(data.join("\n")) }));
        name = undefined;
        data = [];
        size = 0;
        continue;
      }
      const [, field, value = ""] = (line !== TOO_LONG && /^(data|event)(?:: ?([^\r]*))?\r?$/.exec(line)) || [];
      if (field === "event") name = value;
      size += line === TOO_LONG ? Number.POSITIVE_INFINITY : field === "data" ? value.length + 1 : 0;
      if (field === "data" && size <= LIMITS.lineBytes) data.push(value);
    }
  }
}

/**
 * Connects to an agent's server that is running at `url`. Write {@link httpLine}s, and read frames with
 * {@link readHttpFrame}. Requests run side by side, and each gets one response. Rejects with `agent_not_found`,
 * `auth_required` or `protocol_error` if the events can't be opened.
 */
export async function connectHttp(
  { receive, signal: sessionEnded }: Pick<ConnectContext, "receive" | "signal">,
  { url, events, headers }: HttpOptions & { url: string },
): Promise<Connection> {
  const closed = new AbortController();
  const signal = AbortSignal.any([closed.signal, ...(sessionEnded ? [sessionEnded] : [])]);
  const send = (path: string, own: Record<string, string>, init?: RequestInit): Promise<Response> =>
    // A redirect could take the headers to another server.
    fetch(url.replace(/\/$/, "") + path, { ...init, headers: { ...own, ...headers }, redirect: "error", signal });

  const stream = await send(events, { accept: "text/event-stream" }).catch((cause) => {
    throw new TurnwiseError("agent_not_found", `No agent answers at ${url}: ${reasonOf(cause)}`, { cause });
  });
  if (!stream.ok || !stream.body || !stream.headers.get("content-type")?.startsWith("text/event-stream")) {
    closed.abort();
    const message = `The agent at ${url} answered ${events} with status ${stream.status}, and no events.`;
    throw new TurnwiseError(stream.status === 401 ? "auth_required" : "protocol_error", message);
  }
  void readEvents(stream.body, receive)
    .then(() => "its stream of events ended.", reasonOf)
    .then((reason) => signal.aborted || receive({ ch: "exit", code: null, signal: null, reason }));

  async function request({ id, method, path, body }: HttpRequest): Promise<Signal> {
    try {
      const type: Record<string, string> = body === undefined ? {} : { "content-type": "application/json" };
      const response = await send(path, type, { method, body: JSON.stringify(body) });
      return frameOf({ type: "response", id, status: response.status, body: await bodyOf(response) });
    } catch (error) {
      return frameOf({ type: "response", id, status: 0, body: reasonOf(error) });
    }
  }

  return {
    write: (line) => void request(readRequest(parseJson(line))).then((frame) => signal.aborted || receive(frame)),
    close: async () => closed.abort(),
  };
}

/**
 * Starts an agent's server on the session's host, waits until it names its port, and connects as {@link connectHttp}
 * does. What the server prints becomes `err` frames. Rejects with `unsupported` on a host that lacks `forward`.
 */
export async function spawnHttp(context: ConnectContext, launch: ServerLaunch): Promise<Connection> {
  const { host } = context;
  const { portOf, events, headers, ...program } = launch;
  if (!host.forward) throw new TurnwiseError("unsupported", "This host can't reach a port, so it can't run a server.");
  let lastWords = "";
  let listening = false;
  let resolvePort: (port: number | TurnwiseError) => void = () => {};
  const started = new Promise<number | TurnwiseError>((resolve) => {
    resolvePort = resolve;
  });
  const server = await context.spawn({
    ...program,
    receive(signal) {
      context.receive(signal.ch === "out" ? { ...signal, ch: "err" } : signal);
      if (listening) return;
      if (signal.ch === "exit") {
        resolvePort(new TurnwiseError("agent_exited", `${launch.command} ended before it listened.${lastWords}`));
      } else if ("line" in signal) {
        lastWords = `${lastWords}\n${signal.line}`.slice(-2000);
        const port = portOf(signal.line);
        listening = port !== undefined;
        if (port !== undefined) resolvePort(port);
      }
    },
  });

  let timer: ReturnType<typeof setTimeout> | undefined;
  const receive = (signal: Signal): void => {
    if (signal.ch === "exit") timer = setTimeout(() => context.receive(signal), EXIT_WAIT_MS);
    else context.receive(signal);
  };
  const opened: Pick<Connection, "close">[] = [server];
  async function close(): Promise<void> {
    await Promise.allSettled(opened.toReversed().map((each) => each.close()));
    clearTimeout(timer);
  }
  try {
    const port = await started;
    if (typeof port !== "number") throw port;
    const forwarded = await host.forward(port);
    opened.push(forwarded);
    const url = `http://${forwarded.hostname}:${forwarded.port}`;
    const http = await connectHttp({ receive, signal: context.signal }, { url, events, headers });
    opened.push(http);
    return { argv: server.argv, pid: server.pid, folders: server.folders, write: http.write, close };
  } catch (error) {
    await close();
    throw error;
  }
}
