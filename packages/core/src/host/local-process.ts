import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { normalizeSpawnCommand } from "tinyexec";
import type { Exit, HostProcess, ProcessSpec } from "../contract/host.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { ProcessTree } from "./process-tree.ts";

/** How long a pipe may stay silent and open after the exit. Something that escaped the tree may be holding it. */
const PIPE_GRACE_MS = 500;

/** Waits for `promise`, but for no longer than `ms`, and leaves no timer behind. */
async function within(ms: number, promise: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  return Promise.race([promise.then(() => true), timeout]).finally(() => clearTimeout(timer));
}

async function* untilGone(stream: Readable, exited: Promise<Exit>): AsyncGenerator<Uint8Array> {
  let reading = true;
  let chunks = 0;
  let timer: NodeJS.Timeout | undefined;
  void exited.then(() => {
    let seen = -1;
    if (stream.destroyed) return;
    timer = setInterval(() => {
      if (reading && seen === chunks) stream.destroy();
      seen = chunks;
    }, PIPE_GRACE_MS / 2);
  });
  try {
    for await (const chunk of stream) {
      chunks++;
      reading = false;
      yield chunk;
      reading = true;
    }
  } catch {
    // The pipe was cut, which is its end.
  } finally {
    clearInterval(timer);
  }
}

async function start({ command, args, cwd, env }: ProcessSpec): Promise<ChildProcessWithoutNullStreams> {
  try {
    const options = { cwd, env, detached: process.platform !== "win32", windowsHide: true };
    // On Windows, npm installs a program as a .cmd file, which only a shell can start.
    const launch = normalizeSpawnCommand(command, args, options);
    const child = spawn(launch.command, launch.args, { ...launch.options, stdio: "pipe" });
    await once(child, "spawn");
    return child;
  } catch (cause) {
    const missing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    const message = missing ? `There is no program "${command}".` : `Can't start "${command}": ${messageOf(cause)}.`;
    throw new TurnwiseError("agent_not_found", message, { cause });
  }
}

/**
 * Ends the agent's group if this process is killed outright. Left alone, an agent finishes its turn with nobody
 * watching. The guard's pipe closes with no line written only when this process dies.
 */
async function guard(pid: number, exited: Promise<Exit>): Promise<void> {
  if (process.platform === "win32") return;
  const args = ["-c", 'read _ || kill -TERM "-$0"', String(pid)];
  const shell = spawn("/bin/sh", args, { detached: true, env: {}, stdio: ["pipe", "ignore", "ignore"] });
  shell.stdin?.on("error", () => {});
  void exited.then(() => shell.stdin?.end("\n"));
  await once(shell, "exit").catch(() => {});
}

export async function spawnLocal(spec: ProcessSpec): Promise<HostProcess> {
  const child = await start(spec);
  const tree = new ProcessTree(child.pid as number);
  const exited = new Promise<Exit>((resolve) => {
    child.once("exit", (code, signal) => {
      tree.rootEnded();
      resolve({ code, signal });
    });
  });
  const guarded = guard(child.pid as number, exited);
  // A write to a process that has died fails, and its exit says all there is to say.
  child.stdin.on("error", () => {});

  let closing: Promise<void> | undefined;
  async function close(graceMs: number): Promise<void> {
    tree.remember();
    child.stdin.end();
    await within(graceMs, exited);
    await tree.end();
    child.stdin.destroy();
    await within(PIPE_GRACE_MS, guarded);
  }

  return {
    pid: child.pid,
    stdout: untilGone(child.stdout, exited),
    stderr: untilGone(child.stderr, exited),
    exited,
    write: (text) => void (child.stdin.writable && child.stdin.write(text)),
    close: (graceMs = 0) => (closing ??= close(graceMs)),
  };
}
