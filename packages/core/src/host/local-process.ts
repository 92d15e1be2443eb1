import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { normalizeSpawnCommand } from "tinyexec";
import type { Exit, HostProcess, ProcessSpec } from "../contract/host.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { guard } from "./process-guard.ts";
import { ProcessTree } from "./process-tree.ts";
import { findOnWindowsPath, systemProgram } from "./windows-program.ts";
import { within } from "./within.ts";

/** How long a pipe may stay silent and open after the exit. Something that escaped the tree may be holding it. */
const PIPE_GRACE_MS = 500;

async function* untilGone(stream: Readable, exited: Promise<Exit>, tree: ProcessTree): AsyncGenerator<Uint8Array> {
  let waiting = true;
  let hasExited = false;
  let timer: NodeJS.Timeout | undefined;
  // The timer runs only while the reader waits, since a reader may stop for good without saying so.
  const setWaiting = (now: boolean): void => {
    waiting = now;
    clearTimeout(timer);
    if (!waiting || !hasExited) return;
    // In two steps, so that the pipe is polled in between even if the event loop was blocked for the whole time.
    timer = setTimeout(() => {
      timer = setTimeout(() => stream.destroy(), PIPE_GRACE_MS / 2);
    }, PIPE_GRACE_MS / 2);
  };
  void exited.then(() => {
    hasExited = true;
    setWaiting(waiting);
  });
  try {
    for await (const chunk of stream) {
      tree.noteActivity();
      setWaiting(false);
      yield chunk;
      setWaiting(true);
    }
  } catch {
    // The pipe was cut, which is its end.
  } finally {
    setWaiting(false);
  }
}

function spawnOnWindows({ command, args, cwd, env }: ProcessSpec): ChildProcessWithoutNullStreams {
  const find = (name: string): string => {
    const path = name === "cmd.exe" ? systemProgram(name) : findOnWindowsPath(name, env);
    if (path === undefined) throw Object.assign(new Error(`${name} is not on PATH`), { code: "ENOENT" });
    return path;
  };
  // npm installs a program as a .cmd file, which only a shell can start. That shell must not look in `cwd` for Node.
  const options = { cwd, env: { NoDefaultCurrentDirectoryInExePath: "1", ...env }, windowsHide: true };
  const launch = normalizeSpawnCommand(find(command), args, options);
  return spawn(find(launch.command), launch.args, { ...launch.options, stdio: "pipe" });
}

async function start(spec: ProcessSpec): Promise<ChildProcessWithoutNullStreams> {
  const { command, args, cwd, env } = spec;
  try {
    const child =
      process.platform === "win32" ? spawnOnWindows(spec) : spawn(command, args, { cwd, env, detached: true });
    await once(child, "spawn");
    return child;
  } catch (cause) {
    const missing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    const message = missing ? `There is no program "${command}".` : `Can't start "${command}": ${messageOf(cause)}.`;
    throw new TurnwiseError("agent_not_found", message, { cause });
  }
}

export async function spawnLocal(spec: ProcessSpec): Promise<HostProcess> {
  // Each tree has a name of its own, so that a process is found by every turnwise above it.
  const marker = `TURNWISE_TREE_${randomUUID().replaceAll("-", "")}`;
  const child = await start({ ...spec, env: { ...spec.env, [marker]: "1" } });
  const tree = new ProcessTree(child.pid as number, marker);
  const exited = new Promise<Exit>((resolve) => {
    child.once("exit", (code, signal) => {
      tree.rootEnded();
      resolve({ code, signal });
    });
  });
  const guarded = guard(child, marker).catch(() => {});
  // A write to a process that has died fails, and its exit says all there is to say.
  child.stdin.on("error", () => {});

  let closing: Promise<void> | undefined;
  async function close(graceMs: number): Promise<void> {
    if (graceMs > 0) {
      await within(graceMs, tree.remember());
      child.stdin.end();
      await within(graceMs, exited);
    }
    await tree.end();
    child.stdin.destroy();
    await within(PIPE_GRACE_MS, guarded);
  }

  return {
    pid: child.pid,
    stdout: untilGone(child.stdout, exited, tree),
    stderr: untilGone(child.stderr, exited, tree),
    exited,
    write(text) {
      if (closing || !child.stdin.writable) return;
      child.stdin.write(text);
      tree.noteActivity();
    },
    endInput: () => void child.stdin.end(),
    close: (graceMs = 0) => (closing ??= close(graceMs)),
  };
}
