import type { Environment, Host, HostProcess } from "../contract/host.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { linesOf, TOO_LONG, TOO_LONG_REASON } from "./lines.ts";
import { BRIDGE, CLIENT, CLIENT_FAILURE, END_OF_INPUT, LISTENER } from "./relay-scripts.ts";
import { shellQuote } from "./shell-quote.ts";

const SHELL = "/bin/sh";
/** How long a client may take to read what it was last sent, and the listener to remove its folder. */
const GRACE_MS = 2000;
/** Clients that are served at once. One more is turned away. */
const MAX_CLIENTS = 256;

/** Where a helper process runs on a host. A `ConnectContext` is one. */
export interface HostPlace {
  readonly cwd: string;
  readonly env: Environment;
}

/** One run of a relay's command. */
export interface RelayClient {
  /** The lines of its stdin that are not empty. Throws `limit_exceeded` at one over the size limit. */
  readonly lines: AsyncIterable<string>;
  /** Aborts when the client has died, or the relay has closed. */
  readonly signal: AbortSignal;
  /** Prints a line on its stdout. Does nothing once it is gone. */
  write(line: string): void;
}

/** A command that connects its stdio to this process, from the host on which the agent runs. */
export interface Relay {
  readonly command: string;
  readonly args: string[];
  /** The command and its arguments, quoted for a POSIX shell. */
  readonly commandLine: string;
  /** Ends every client, and leaves no process and no file. Never rejects. */
  close(): Promise<void>;
}

async function* textLines(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string, undefined> {
  for await (const lines of linesOf(stream)) {
    for (const line of lines) {
      if (line === TOO_LONG) throw new TurnwiseError("limit_exceeded", `A line from the relay ${TOO_LONG_REASON}`);
      if (line === END_OF_INPUT) return;
      if (line !== "") yield line;
    }
  }
}

/** Reads all of stderr, so that it can't fill up, and gives its last line. */
async function lastError({ stderr }: HostProcess): Promise<string> {
  let last = "";
  try {
    for await (const line of textLines(stderr)) last = line;
    return last;
  } catch (error) {
    return messageOf(error);
  }
}

async function writeLine(child: HostProcess, line: string): Promise<void> {
  try {
    await child.write(`${line}\n`);
  } catch {
    await child.close();
  }
}

async function serveClient(bridge: HostProcess, serve: (client: RelayClient) => Promise<void>): Promise<void> {
  const gone = new AbortController();
  const exited = bridge.exited.catch(() => {}).then(() => gone.abort());
  void lastError(bridge);
  const write = (line: string): void => void writeLine(bridge, line);
  try {
    await Promise.race([serve({ lines: textLines(bridge.stdout), signal: gone.signal, write }), exited]);
  } finally {
    await bridge.close(GRACE_MS);
  }
}

/**
 * Opens a relay, with no port and no token: only the user whom the host runs programs as can connect. `serve` is called
 * for each client, and the client exits when that settles. One that was sent no line, or finds the relay gone, exits
 * with code 2. Rejects with `unsupported` on a host with no POSIX shell.
 */
export async function openRelay(
  host: Host,
  { cwd, env }: HostPlace,
  serve: (client: RelayClient) => Promise<void>,
): Promise<Relay> {
  const run = (script: string, folder: string, argument: string): Promise<HostProcess> =>
    host.spawn({
      command: SHELL,
      args: ["-c", script, "turnwise-relay", argument],
      cwd: folder,
      env: { PATH: env.PATH, TMPDIR: env.TMPDIR },
    });
  const listener = await run(LISTENER, cwd, CLIENT).catch((cause) => {
    if (!(cause instanceof TurnwiseError) || cause.code !== "agent_not_found") throw cause;
    throw new TurnwiseError("unsupported", `This needs a POSIX shell (${SHELL}) on the agent's host.`, { cause });
  });
  listener.exited.catch(() => {});
  const complaint = lastError(listener);
  const names = textLines(listener.stdout);
  const folder = (await names.next().catch(() => undefined))?.value;
  if (folder === undefined) {
    await listener.close();
    throw new TurnwiseError("unsupported", `Can't make named pipes on the agent's host: ${await complaint}`);
  }

  const clients = new Map<Promise<HostProcess>, Promise<void>>();
  let closing: Promise<void> | undefined;

  function accept(name: string): void {
    const turnAway = (): Promise<void> => writeLine(listener, name);
    if (closing || !/^\w+$/.test(name)) return;
    if (clients.size >= MAX_CLIENTS) return void turnAway();
    const starting = run(BRIDGE, "/", `${folder}/${name}`);
    const served = starting
      .then(async (bridge) => {
        await serveClient(bridge, serve);
        if ((await bridge.exited).code !== 0) await turnAway();
      })
      .catch(turnAway)
      .finally(() => clients.delete(starting));
    clients.set(starting, served);
  }

  async function close(): Promise<void> {
    const bridges = [...clients.keys()].map(async (starting) => (await starting).close(GRACE_MS));
    await Promise.allSettled([listener.close(GRACE_MS), ...bridges, ...clients.values()]);
  }

  void (async () => {
    for await (const name of names) accept(name);
  })()
    .catch(() => {})
    .then(() => listener.close(GRACE_MS));

  // No `$` in here, since some agents expand variables in a server's arguments. Once the folder is gone, another user
  // could make one of the same name, so its owner is checked.
  const args = [
    "-c",
    `cd ${shellQuote(folder)} 2>/dev/null && test -O . -a -f connect && . ./connect; ${CLIENT_FAILURE}`,
  ];
  return {
    command: SHELL,
    args,
    commandLine: [SHELL, ...args].map(shellQuote).join(" "),
    close: () => (closing ??= close()),
  };
}
