import type { ConnectContext, Connection, Launch } from "../contract/adapter.ts";
import type { Signal } from "../contract/frame.ts";
import type { HostProcess } from "../contract/host.ts";
import { linesOf, TOO_LONG, TOO_LONG_REASON } from "../kit/lines.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { within } from "./within.ts";

/** An idle agent gets time to save its state. A busy one gets none, since it would only go on working. */
const IDLE_GRACE_MS = 3000;
/** How long a broken link may take to give its last lines, and to close. */
const BROKEN_LINK_MS = 1000;

/** What a process connection needs of its session. */
export interface ProcessContext extends Pick<ConnectContext, "cwd" | "env" | "host" | "receive"> {
  congestion(): Promise<void> | undefined;
  wasBusy(): boolean;
}

/** Waits for the end of a process and its output, or for the link to it to break. */
async function endOf(child: HostProcess, streams: Promise<void>[]): Promise<Extract<Signal, { ch: "exit" }>> {
  const drained = Promise.allSettled(streams);
  try {
    const exit = await Promise.race([child.exited, Promise.all(streams).then(() => child.exited)]);
    // What the agent left behind may hold its pipes open, so that goes first.
    await child.close();
    const cut = (await drained).find((stream) => stream.status === "rejected");
    return { ch: "exit", ...exit, ...(cut && exit.code !== 0 && { reason: messageOf(cut.reason) }) };
  } catch (error) {
    await within(BROKEN_LINK_MS, drained);
    return { ch: "exit", code: null, signal: null, reason: messageOf(error) };
  }
}

/** A connection to a child process over stdio. */
export async function connectProcess(context: ProcessContext, launch: Launch): Promise<Connection> {
  const { command, args, folders, install, input } = launch;
  const { cwd, host } = context;
  const receive = launch.receive ?? context.receive;
  const child = await host.spawn({ command, args, cwd, env: { ...context.env, ...launch.env } }).catch((cause) => {
    if (!install || !(cause instanceof TurnwiseError) || cause.code !== "agent_not_found") throw cause;
    throw new TurnwiseError(cause.code, `${cause.message} To install it: ${install}`, { cause });
  });

  async function read(ch: "out" | "err", stream: AsyncIterable<Uint8Array>): Promise<void> {
    for await (const lines of linesOf(stream)) {
      for (const line of lines) {
        if (line !== TOO_LONG) receive({ ch, line });
        else receive({ ch: "skip", code: "limit_exceeded", reason: `A line on std${ch} ${TOO_LONG_REASON}` });
      }
      await context.congestion();
    }
  }

  let broken = false;
  async function close(): Promise<void> {
    const closing = child.close(broken || context.wasBusy() ? 0 : IDLE_GRACE_MS);
    await (broken ? within(BROKEN_LINK_MS, closing) : closing);
  }

  endOf(child, [read("out", child.stdout), read("err", child.stderr)])
    .then((exit) => {
      broken = exit.reason !== undefined;
      receive(exit);
    })
    // Only an adapter's own `receive` can throw.
    .catch((error) => context.receive({ ch: "exit", code: null, signal: null, reason: messageOf(error) }));

  if (input !== undefined) {
    try {
      if (!child.endInput) throw new TurnwiseError("unsupported", "This host can't close a program's stdin.");
      await child.write(input);
      child.endInput();
    } catch (error) {
      await child.close();
      throw error;
    }
  }

  return { argv: [command, ...args], pid: child.pid, folders, write: (line) => child.write(`${line}\n`), close };
}
