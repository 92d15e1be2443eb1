import type { ConnectContext, Connection, Launch } from "../contract/adapter.ts";
import { linesOf, TOO_LONG, TOO_LONG_REASON } from "../kit/lines.ts";
import { TurnwiseError } from "../model/errors.ts";

/** An idle agent gets time to save its state. A busy one would only go on working. */
const GRACE_MS = { idle: 3000, busy: 200 };

/** What a process connection needs of its session. */
export interface ProcessContext extends Pick<ConnectContext, "cwd" | "env" | "host" | "receive"> {
  congestion(): Promise<void> | undefined;
  wasBusy(): boolean;
}

/** A connection to a child process over stdio. */
export async function connectProcess(context: ProcessContext, launch: Launch): Promise<Connection> {
  const { command, args, folders, install } = launch;
  const { cwd, host, receive } = context;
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

  const streams = Promise.allSettled([read("out", child.stdout), read("err", child.stderr)]);
  void child.exited.then(async (exit) => {
    // What the agent left behind may hold its pipes open, so that goes first.
    await child.close();
    await streams;
    receive({ ch: "exit", ...exit });
  });

  return {
    argv: [command, ...args],
    pid: child.pid,
    folders,
    write: (line) => child.write(`${line}\n`),
    close: () => child.close(context.wasBusy() ? GRACE_MS.busy : GRACE_MS.idle),
  };
}
