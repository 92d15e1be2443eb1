/** The real Codex on the scripted model. A recorded session must replay to the same threads. */
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { codex } from "@turnwise/adapter-codex";
import { replay } from "@turnwise/core";
import { startRig } from "@turnwise/testkit";
import { expect, onTestFinished, vi } from "vitest";
import { codexSetup } from "./agents/codex.ts";

export const until = (check) => vi.waitUntil(check, { timeout: 45_000 });
export const itemsOf = (from, kind) =>
  (from?.turns ?? [from]).flatMap((turn) => turn?.items ?? []).filter((item) => item.kind === kind);
export const outline = ({ threads }) =>
  threads.map(({ turns }) =>
    turns.map(({ origin, status, items }) => {
      const shown = items.filter(({ kind }) => kind !== "notice");
      return [origin, status, shown.map((item) => [item.kind, item.status, item.text ?? item.command, item.output])];
    }),
  );

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export async function stage(options = {}, approvals = false) {
  const rig = await startRig(codexSetup(options), { approvals });
  onTestFinished(() => rig.close());
  const sessions = join(rig.sandbox.home, ".codex/sessions");
  return {
    ...rig,
    sessions,
    async rollouts() {
      const names = await readdir(sessions, { recursive: true });
      return names
        .filter((name) => name.endsWith(".jsonl"))
        .sort()
        .map((name) => join(sessions, name));
    },
    /** The process id that a command wrote to this file. */
    pid: (file) => until(async () => Number(await readFile(join(rig.sandbox.cwd, file), "utf8").catch(() => 0))),
    async record(name, extra = {}) {
      const record = join(rig.sandbox.home, `${name}.jsonl`);
      const session = await rig.open({ record, ...extra });
      async function finish() {
        await session.close();
        const snapshot = session.snapshot();
        expect(snapshot.diagnostics).toEqual([]);
        expect(outline(replay(codex(), await readFile(record, "utf8")).snapshot())).toEqual(outline(snapshot));
      }
      return { session, state: session.state, finish };
    },
  };
}
