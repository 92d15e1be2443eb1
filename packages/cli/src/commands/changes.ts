/** `diff` and `undo`. */
import { relative } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import type { SessionSummary, Store } from "@turnwise/core/store";
import { type FileDiff, openChanges, trackChanges, type Undo } from "@turnwise/workspace";
import { adapterOf } from "../agents/chosen.ts";
import { EXIT } from "../exit.ts";
import type { AgentFlags, StoreFlags } from "../flags.ts";
import { storedHostFlag } from "../host.ts";
import { findSession, withExistingStore } from "../store.ts";
import { jsonLine, oneLine, printable } from "../view/text.ts";

type UndoFlags = StoreFlags & Omit<AgentFlags, "rest"> & { rewind?: boolean; force?: boolean };

/** A number counts the root's turns from 1. Anything else is an id. */
async function turnIdOf(store: Store, { id }: SessionSummary, given: string): Promise<string> {
  if (!/^\d+$/.test(given)) return given;
  const turns = (await store.snapshot(id)).threads[0]?.turns ?? [];
  const turn = turns[Number(given) - 1];
  if (turn) return turn.id;
  throw new TurnwiseError("not_found", `There is no turn ${given}: the session has ${turns.length}.`);
}

/** As `git diff` prints it, with paths below the session's folder. */
function patchOf(cwd: string, { path, movedTo, operation, diff = "", binary, mode = {} }: FileDiff): string {
  const name = (side: string, file: string): string => {
    const text = side + relative(cwd, file);
    return /["\\\p{Cc}]/u.test(text) ? JSON.stringify(text) : text;
  };
  const [from, to] = [name("a/", path), name("b/", movedTo ?? path)];
  const { from: oldMode = "100644", to: newMode = "100644" } = mode;
  const lines = [`diff --git ${from} ${to}`];
  if (operation === "add") lines.push(`new file mode ${newMode}`);
  else if (operation === "delete") lines.push(`deleted file mode ${oldMode}`);
  else if (oldMode !== newMode) lines.push(`old mode ${oldMode}`, `new mode ${newMode}`);
  if (movedTo !== undefined) lines.push(`rename from ${name("", path)}`, `rename to ${name("", movedTo)}`);
  const [before, after] = [operation === "add" ? "/dev/null" : from, operation === "delete" ? "/dev/null" : to];
  const hunks = diff.includes("\n@@ ") ? diff.slice(diff.indexOf("\n@@ ") + 1) : "";
  if (binary) lines.push(`Binary files ${before} and ${after} differ`);
  else if (hunks) lines.push(`--- ${before}`, `+++ ${after}`);
  return `${lines.join("\n")}\n${hunks}`;
}

export function diff(id: string, turn: string | undefined, flags: StoreFlags & { json?: boolean }): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const session = await findSession(store, id);
    const turnId = turn === undefined ? undefined : await turnIdOf(store, session, turn);
    const files = await openChanges(store, session.id).diff(turnId);
    const patch = files.map((file) => patchOf(session.cwd, file)).join("");
    // A patch for a program keeps its control characters, or it would not apply.
    process.stdout.write(flags.json ? jsonLine(files) : process.stdout.isTTY ? printable(patch) : patch);
    return EXIT.success;
  });
}

async function undoWithAgent(store: Store, stored: SessionSummary, turnId: string, flags: UndoFlags): Promise<Undo> {
  const host = storedHostFlag(stored);
  if (host !== undefined) {
    const message = `This session ran with ${host}. Undo without --rewind, then use resume --rewind with that flag.`;
    throw new TurnwiseError("invalid_argument", message);
  }
  const adapter = await adapterOf({ ...flags, agent: stored.agent, rest: [] });
  const session = await openSession(adapter, { store, reopen: stored.id });
  try {
    return await (await trackChanges(session)).undo(turnId, { rewind: true, force: flags.force });
  } finally {
    await session.close();
  }
}

export function undo(id: string, turn: string, flags: UndoFlags): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const session = await findSession(store, id);
    const turnId = await turnIdOf(store, session, turn);
    const done = flags.rewind
      ? await undoWithAgent(store, session, turnId, flags)
      : await openChanges(store, session.id).undo(turnId, { force: flags.force });
    const shown = (path: string): string => oneLine(relative(session.cwd, path), 1000);
    for (const path of done.paths) process.stdout.write(`Restored ${shown(path)}\n`);
    for (const path of done.skipped)
      process.stderr.write(`turnwise: warning: ${shown(path)} is not tracked, and was left\n`);
    const next = `To undo this: turnwise undo ${oneLine(session.id)} ${done.id}`;
    process.stderr.write(`${done.paths.length > 0 ? next : "The files are already as they were."}\n`);
    return EXIT.success;
  });
}
