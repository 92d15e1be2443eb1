/** Tracks changes on disk, except in a folder whose first checkpoint, a copy of every file, would hold up the start. */
import { execFile } from "node:child_process";
import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Session, TurnwiseError } from "@turnwise/core";
import type { LocalSession } from "@turnwise/core/node";
import type { ServerOptions } from "@turnwise/server";
import * as workspace from "@turnwise/workspace";

const LIMITS = { files: 20_000, bytes: 500 * 2 ** 20 };
/** A checkpoint skips a larger file. */
const MAX_FILE_BYTES = 10 * 2 ** 20;

async function* walk(folder: string): AsyncGenerator<string> {
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    if (entry.name !== ".git") yield* pathsAt(join(folder, entry.name), entry.isDirectory());
  }
}

async function* pathsAt(path: string, isFolder: boolean): AsyncGenerator<string> {
  yield path;
  if (isFolder) yield* walk(path);
}

/** In a repository, what git doesn't ignore. Elsewhere, and in a repository nested in it, everything. */
async function* pathsIn(cwd: string): AsyncGenerator<string> {
  const args = ["-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  const listed = await promisify(execFile)("git", args, { cwd, timeout: 10_000, maxBuffer: 2 ** 24 }).catch(() => {});
  if (!listed) return yield* walk(cwd);
  for (const name of listed.stdout.split("\0")) if (name) yield* pathsAt(join(cwd, name), name.endsWith("/"));
}

/** Stops looking as soon as a limit is passed. */
export async function isTooLarge(cwd: string, limits = LIMITS): Promise<boolean> {
  let [files, bytes] = [0, 0];
  for await (const path of pathsIn(cwd)) {
    const { size = 0 } = (await lstat(path).catch(() => undefined)) ?? {};
    if (size <= MAX_FILE_BYTES) bytes += size;
    if (++files > limits.files || bytes > limits.bytes) return true;
  }
  return false;
}

/** `changes` is true to track every folder, false to track none, and absent to go by the folder's size. */
export function workspaceFor(changes: boolean | undefined): ServerOptions["workspace"] {
  if (changes !== undefined) return changes ? workspace : undefined;
  return {
    ...workspace,
    async trackChanges(session: LocalSession | (Session & workspace.TrackedElsewhere)) {
      if (!(await isTooLarge(session.state.info.cwd))) return workspace.trackChanges(session);
      const text =
        "This folder is large, so its changes are not tracked, and turns have no diff or undo. To track them, start turnwise serve with --changes.";
      const refuse = (): Promise<never> => Promise.reject(new TurnwiseError("unsupported", text));
      const isNew = !session.state.thread()?.turns.length;
      if (isNew && "use" in session) await session.use({}).notice({ level: "info", code: "not_tracked", text });
      return { diff: refuse, undo: refuse };
    },
  };
}
