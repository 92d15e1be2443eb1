import { TurnwiseError } from "@turnwise/core";
import type { Host } from "@turnwise/core/adapter";
import { shellQuote as q } from "@turnwise/core/kit";
import { localHost } from "@turnwise/core/node";
import type { SessionSummary, Store } from "@turnwise/core/store";
import type { Changes } from "./changes.ts";
import { History, MAX_FILE_BYTES } from "./history.ts";
import { checkpointFolder, dataFolder, folderName, type PlaceOptions } from "./place.ts";
import { type Shell, withShell } from "./shell.ts";

const watched = new WeakMap<Store, Map<Host, Set<string>>>();

export async function removeFolder(host: Host, folder: string): Promise<void> {
  await withShell({ host, cwd: "/", env: host.env }, (shell) => shell.run(`rm -rf ${q(folder)}`));
}

/**
 * Has `store.delete` also remove a session's checkpoints. `trackChanges` does this for its own store, so call it in a
 * process that deletes sessions without having tracked one.
 */
export function freeCheckpointsOnDelete(store: Store, { host = localHost, dir }: PlaceOptions = {}): void {
  // Checkpoints need POSIX paths, so there are none to free on Windows.
  if (host === localHost && process.platform === "win32") return;
  const data = dataFolder(dir, host);
  const hosts = watched.get(store) ?? new Map<Host, Set<string>>();
  const folders = hosts.get(host) ?? new Set<string>();
  if (folders.has(data)) return;
  watched.set(store, hosts.set(host, folders.add(data)));
  store.onDelete?.(async ({ logId }) => {
    const folder = checkpointFolder(data, logId);
    if ((await host.realpath(folder)) !== undefined) await removeFolder(host, folder);
  });
}

/** The changes of a stored session, with no agent. `undo` is refused while a process runs it, and can't rewind. */
export function openChanges(store: Store, id: string, { host = localHost, dir }: PlaceOptions = {}): Changes {
  const data = dataFolder(dir, host);
  let last: Promise<unknown> = Promise.resolve();

  async function run<Value>(
    task: (history: History, shell: Shell, session: SessionSummary) => Promise<Value>,
  ): Promise<Value> {
    const session = await store.get(id);
    if (!session) throw new TurnwiseError("not_found", `The store has no session ${JSON.stringify(id)}.`);
    const { cwd, logId } = session;
    const folder = checkpointFolder(data, logId);
    if ((await host.realpath(`${folder}/${folderName(cwd)}`)) === undefined) {
      throw new TurnwiseError("not_found", `The changes of session ${JSON.stringify(id)} were not tracked in ${data}.`);
    }
    return withShell({ host, cwd, env: host.env }, async (shell) => {
      const history = await History.open(shell, { folder, data, cwd, maxFileBytes: MAX_FILE_BYTES });
      if (!session.owner) await history.endOpenEntry(shell);
      return task(history, shell, session);
    });
  }

  function inOrder<Value>(task: Parameters<typeof run<Value>>[0]): Promise<Value> {
    const result = last.then(() => run(task));
    last = result.catch(() => {});
    return result;
  }

  return {
    diff: (turnId) => inOrder((history, shell) => history.diff(shell, turnId)),
    undo: (turnId, { rewind, force = false } = {}) =>
      inOrder((history, shell, { owner }) => {
        if (owner) throw new TurnwiseError("conflict", `The session is running in ${owner.name}. Undo it there.`);
        if (rewind) throw new TurnwiseError("unsupported", "A rewind needs the agent. Reopen the session for it.");
        return history.undo(shell, turnId, force);
      }),
  };
}
