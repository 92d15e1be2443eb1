import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { TurnwiseError } from "@turnwise/core";
import type { Environment } from "@turnwise/core/adapter";
import { defineSay, messageSplitter } from "./messages.ts";

/** How long the output may stay open after the command's exit. An SSH master that it started can hold it. */
const DRAIN_MS = 500;
/** How long the command's children get to end the far side's processes, before they are killed too. */
const CHILDREN_MS = 10_000;
const KEPT_CHARACTERS = 1000;

/** The way to a host. */
export interface Route {
  /** What errors call the host. */
  readonly name: string;
  /** The local command line that runs `sh` there. */
  shell(): string[];
  /** That command's environment. */
  readonly env: Environment;
  readonly connectTimeoutMs: number;
  /** A link that is silent for this long is lost. Without it, none is. */
  readonly silenceMs?: number;
}

export type StreamName = "stdout" | "stderr";

export interface LinkListener {
  bytes(stream: StreamName, bytes: Buffer): void;
  message(name: string, rest: string): void;
}

/** Whether `promise` settled within `ms`. The wait does not keep this process alive. */
export function settlesWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  const settled = (): boolean => true;
  return Promise.race([promise.then(settled, settled), sleep(ms, false, { ref: false })]);
}

/** Starts a local command with no terminal, so that it can't ask for a password. */
export function startCommand([command = "", ...args]: string[], env: Environment): ChildProcessWithoutNullStreams {
  const child = spawn(command, args, { env, detached: process.platform !== "win32", windowsHide: true });
  // A write to a command that has died fails, and its exit says why.
  child.stdin.on("error", () => {});
  return child;
}

/** One run of a route's command, with a shell at its far end. */
export class Link {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves when the command has ended, with an account of how. */
  readonly ended: Promise<string>;
  #startError: NodeJS.ErrnoException | undefined;
  #lastWords = "";
  #closed = false;

  /** The shell gets `script` as one command, so it has read all of it before any of it runs. */
  constructor(
    private readonly route: Route,
    tag: string,
    script: string,
    listener: LinkListener,
  ) {
    const argv = route.shell();
    const child = startCommand(argv, route.env);
    this.child = child;
    for (const stream of ["stdout", "stderr"] as const) {
      const onBytes = (bytes: Buffer): void => {
        if (stream === "stderr") this.#lastWords = `${this.#lastWords}${bytes}`.slice(-KEPT_CHARACTERS);
        listener.bytes(stream, bytes);
      };
      child[stream].on("data", messageSplitter(tag, onBytes, listener.message));
    }
    const closed = new Promise((resolve) => child.once("close", resolve)).then(() => {
      this.#closed = true;
    });
    this.ended = new Promise((resolve) => {
      child.on("error", (error) => {
        this.#startError = error;
        resolve(`${argv[0]} can't be started (${error.message}).`);
      });
      child.once("exit", async (code, signal) => {
        await settlesWithin(DRAIN_MS, closed);
        resolve(`${argv[0]} ${signal ? `was ended by ${signal}` : `exited with code ${code}`}.`);
      });
    });
    this.send(`{\n${defineSay(tag)}\n${script}\nexit\n}`);
  }

  send(command: string): void {
    if (this.child.stdin.writable) this.child.stdin.write(`${command}\n`);
  }

  /** Waits for the far shell's first answer. If none comes, this ends the link and rejects with the cause. */
  async connected(answer: Promise<unknown>): Promise<void> {
    const { name, connectTimeoutMs } = this.route;
    const outcome = Promise.race([answer.then(() => undefined), this.ended]);
    const inTime = await settlesWithin(connectTimeoutMs, outcome);
    const cause = inTime ? await outcome : `no answer came within ${connectTimeoutMs / 1000} s.`;
    if (cause === undefined) return;
    this.end();
    const code = this.#startError?.code === "ENOENT" ? "unsupported" : "host_unreachable";
    throw new TurnwiseError(code, `Can't reach ${name}: ${this.withLastWords(cause)}`);
  }

  withLastWords(cause: string): string {
    return `${cause} ${stripVTControlCharacters(this.#lastWords).replace(/\s+/g, " ").trim()}`.trim();
  }

  /** Whether the link keeps this process alive. */
  hold(held: boolean): void {
    const { child } = this;
    for (const handle of [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])]) {
      if (held) handle.ref();
      else handle.unref();
    }
  }

  /** The command's children go last, since with a local prefix they are the shells that end the program. */
  end(): void {
    const { child } = this;
    child.stdin.destroy();
    child.kill("SIGKILL");
    this.hold(false);
    setTimeout(() => {
      try {
        if (!this.#closed && child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
      } catch {
        // None is left.
      }
      child.stdout.destroy();
      child.stderr.destroy();
    }, CHILDREN_MS).unref();
  }
}

/** Runs a script over a link of its own, and gives what it printed. */
export async function runScript(route: Route, tag: string, script: string): Promise<string> {
  const chunks: Buffer[] = [];
  let finish: (output: string) => void = () => {};
  const output = new Promise<string>((resolve) => {
    finish = resolve;
  });
  const link = new Link(route, tag, `say begin\n{\n${script}\n} 2>/dev/null\nsay end`, {
    bytes: (stream, bytes) => void (stream === "stdout" && chunks.push(bytes)),
    // What comes before `begin` is a greeting from the user's start-up files.
    message: (name) => (name === "begin" ? void chunks.splice(0) : finish(Buffer.concat(chunks).toString())),
  });
  await link.connected(output);
  link.child.stdin.end();
  await settlesWithin(DRAIN_MS, link.ended);
  link.end();
  return output;
}
