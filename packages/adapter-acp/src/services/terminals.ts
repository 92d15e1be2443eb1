import type { CreateTerminalResponse, TerminalExitStatus, TerminalOutputResponse } from "@agentclientprotocol/sdk";
import { TurnwiseError } from "@turnwise/core";
import { type ConnectContext, type HostProcess, wire } from "@turnwise/core/adapter";
import { resolveInside } from "@turnwise/core/node";
import * as z from "zod";

/** Terminals that the agent has not released. */
export const MAX_TERMINALS = 64;
/** The most output that one terminal keeps, whatever the agent asks for. */
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;

const createRequest = wire(
  z.object({
    command: z.string().min(1),
    args: z.array(z.string()).nullish(),
    env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
    cwd: z.string().nullish(),
    outputByteLimit: z.number().int().min(0).nullish(),
  }),
);
const useRequest = wire(z.object({ terminalId: z.string() }));

/** One command that runs for the agent, and the tail of what it has printed. */
class Terminal {
  readonly process: HostProcess;
  /** Resolves when the command has ended and all of its output is in. */
  readonly exited: Promise<TerminalExitStatus>;
  readonly #limit: number;
  #chunks: Uint8Array[] = [];
  #size = 0;
  #truncated = false;
  #exitStatus: TerminalExitStatus | undefined;

  constructor(process: HostProcess, limit: number) {
    this.process = process;
    this.#limit = limit;
    const streams = Promise.allSettled([this.#collect(process.stdout), this.#collect(process.stderr)]);
    this.exited = Promise.all([process.exited, streams]).then(([{ code, signal }]) => {
      this.#exitStatus = { exitCode: code, signal };
      return this.#exitStatus;
    });
  }

  output(): TerminalOutputResponse {
    const exitStatus = this.#exitStatus;
    // While the command runs, the last character may be incomplete.
    const output = new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.#tail(), { stream: !exitStatus });
    return { output, truncated: this.#truncated, exitStatus };
  }

  async #collect(stream: AsyncIterable<Uint8Array>): Promise<void> {
    for await (const chunk of stream) {
      this.#chunks.push(chunk);
      this.#size += chunk.length;
      if (this.#size > 2 * this.#limit) this.#tail();
    }
  }

  /** Cuts what is kept to the limit, at the start of a character. */
  #tail(): Uint8Array {
    const all = Buffer.concat(this.#chunks);
    let start = Math.max(0, all.length - this.#limit);
    if (start > 0) this.#truncated = true;
    while (this.#truncated && ((all[start] ?? 0) & 0xc0) === 0x80) start++;
    const tail = all.subarray(start);
    this.#chunks = [tail];
    this.#size = tail.length;
    return tail;
  }
}

/** The `terminal/*` service. A command starts inside the roots; what it then does is not confined. */
export class Terminals {
  readonly #context: ConnectContext;
  readonly #roots: string[];
  /** A terminal is here from before its process starts, so that neither the limit nor `close` can miss it. */
  readonly #terminals = new Map<string, Promise<Terminal>>();
  #count = 0;
  #closed = false;

  constructor(context: ConnectContext, roots: string[]) {
    this.#context = context;
    this.#roots = roots;
  }

  async create(params: unknown): Promise<CreateTerminalResponse> {
    if (this.#closed) throw new TurnwiseError("session_closed", "The session is closed.");
    if (this.#terminals.size >= MAX_TERMINALS)
      throw new TurnwiseError("limit_exceeded", `${MAX_TERMINALS} terminals are open already. Release one first.`);
    const terminalId = `terminal-${++this.#count}`;
    const terminal = this.#start(createRequest(params));
    this.#terminals.set(terminalId, terminal);
    await terminal.catch((error: unknown) => {
      this.#terminals.delete(terminalId);
      throw error;
    });
    return { terminalId };
  }

  async use(method: string, params: unknown): Promise<object> {
    const { terminalId } = useRequest(params);
    const terminal = await this.#terminals.get(terminalId);
    if (!terminal) throw new TurnwiseError("not_found", `There is no terminal ${terminalId}.`);
    if (method === "terminal/output") return terminal.output();
    if (method === "terminal/wait_for_exit") return terminal.exited;
    await terminal.process.close();
    await terminal.exited;
    if (method === "terminal/release") this.#terminals.delete(terminalId);
    return {};
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(Array.from(this.#terminals.values(), async (each) => (await each).process.close()));
  }

  async #start(request: ReturnType<typeof createRequest>): Promise<Terminal> {
    const { host, env: sessionEnv, cwd: sessionCwd } = this.#context;
    const cwd = await resolveInside(host, request.cwd ?? sessionCwd, this.#roots);
    if ((await host.realpath(cwd)) !== cwd) throw new TurnwiseError("not_found", `There is no folder ${cwd}.`);
    const env = { ...sessionEnv, ...Object.fromEntries((request.env ?? []).map(({ name, value }) => [name, value])) };
    const [command = "", ...args] = await this.#argv(request.command, request.args ?? [], cwd.startsWith("/"));
    const limit = Math.min(request.outputByteLimit ?? MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES);
    return new Terminal(await host.spawn({ command, args, cwd, env }), limit);
  }

  async #argv(command: string, args: string[], posix: boolean): Promise<string[]> {
    // Some agents send a whole command line as `command`, as if to a shell.
    const program =
      args.length > 0 ||
      !/\s/.test(command) ||
      (await this.#context.host.realpath(command).catch(() => undefined)) !== undefined;
    if (!posix) return program ? [command, ...args] : ["powershell.exe", "-NoProfile", "-Command", command];
    // One pipe keeps stdout and stderr in order, and a command that reads its input must not wait for ever.
    const wrapper = ["/bin/sh", "-c", 'exec "$@" </dev/null 2>&1', "sh"];
    return program ? [...wrapper, command, ...args] : [...wrapper, "/bin/sh", "-c", command];
  }
}
