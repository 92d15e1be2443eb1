/** `run` and `resume`. */
import { type Adapter, type Session, TurnwiseError } from "@turnwise/core";
import { localHost, openSession, type SessionOptions } from "@turnwise/core/node";
import type { SessionSummary } from "@turnwise/core/store";
import { adapterOf } from "../agents/chosen.ts";
import { drive } from "../drive.ts";
import type { SessionFlags } from "../flags.ts";
import { hostOptions } from "../host.ts";
import { readPrompt } from "../inputs.ts";
import { inTermsOfFlags, sessionOptions } from "../session-options.ts";
import { abortable } from "../signals.ts";
import { findSession, withExistingStore, withStore } from "../store.ts";
import { isForPrograms } from "../view/output.ts";
import { oneLine } from "../view/text.ts";

/** `stored` is the session that is continued. */
async function open(
  adapter: Adapter,
  flags: SessionFlags,
  storage: SessionOptions,
  stored?: SessionSummary,
): Promise<Session> {
  if (flags.approve === "ask" && !process.stdin.isTTY)
    throw new TurnwiseError("invalid_argument", "--approve ask needs a terminal.");
  const options = {
    ...(await sessionOptions(adapter, flags, stored?.totals)),
    ...(await hostOptions(adapter.name, flags, stored)),
    ...storage,
  };
  const session = await abortable((signal) => openSession(adapter, { ...options, signal })).catch((error: unknown) => {
    throw error instanceof TurnwiseError ? new TurnwiseError(error.code, inTermsOfFlags(error.message)) : error;
  });
  // A turn that was left out would count as someone else's work, and stand in the way of an undo.
  if (!flags.track && !session.state.thread()?.turns.some(({ changes }) => changes)) return session;
  try {
    const { trackChanges } = await import("@turnwise/workspace");
    await abortable(async (signal) => {
      signal.addEventListener("abort", () => void session.close());
      // The checkpoints stay out of a sandboxed agent's reach.
      await trackChanges(session, flags.sandbox ? { host: localHost } : {});
    });
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** The worktree stays after the run, since the work is in it. */
async function worktreeOf(branch: string, repo = "."): Promise<string> {
  const { path } = await (await import("@turnwise/workspace")).createWorktree({ repo, branch, reuse: true });
  process.stderr.write(`Working in ${oneLine(path, 1000)}\n`);
  return path;
}

function tellHowToResume({ id, state }: Session, flags: SessionFlags): void {
  const { store, adapter, ssh, container, sandbox } = flags;
  if (isForPrograms(flags) || state.info.resumeToken === undefined) return;
  // The store's URL is not repeated, since it may hold a password.
  const given = { store: typeof store === "string", adapter, ssh, container, sandbox };
  const same = Object.entries(given).flatMap(([name, value]) => (value ? `--${name}` : []));
  process.stderr.write(
    `To continue: turnwise resume ${id}${same.length > 0 ? ` (with the same ${same.join(" and ")})` : ""}\n`,
  );
}

export async function run(
  text: string | undefined,
  given: SessionFlags & { worktree?: string; detach?: boolean },
): Promise<number> {
  if (given.track && given.store === false) throw new TurnwiseError("invalid_argument", "--track needs a store.");
  const adapter = await adapterOf(given);
  const prompt = await readPrompt(text, given);
  const flags = given.worktree === undefined ? given : { ...given, cwd: await worktreeOf(given.worktree, given.cwd) };
  if (given.detach) return (await import("./kept.ts")).detach(adapter, prompt, flags);
  if (flags.store === false) return drive(await open(adapter, flags, {}), prompt, flags);
  return withStore(flags, async (store) => {
    const session = await open(adapter, flags, { store });
    const exitCode = await drive(session, prompt, flags);
    tellHowToResume(session, flags);
    return exitCode;
  });
}

export function resume(
  id: string,
  text: string | undefined,
  flags: SessionFlags & { fork?: boolean; rewind?: number; handOver?: boolean },
): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const stored = await findSession(store, id);
    if (flags.rewind !== undefined && flags.rewind > stored.turns) {
      throw new TurnwiseError("not_found", `There is no turn ${flags.rewind}: the session has ${stored.turns}.`);
    }
    const { agent = stored.agent, fork, handOver } = flags;
    if (agent !== stored.agent && !handOver) {
      throw new TurnwiseError(
        "invalid_argument",
        `This is a session of ${stored.agent}. Add --hand-over to change the agent.`,
      );
    }
    if (handOver && flags.rewind)
      throw new TurnwiseError("invalid_argument", "A new agent can't rewind. Do that first.");
    const adapter = await adapterOf({ ...flags, agent });
    const prompt = await readPrompt(text, flags);
    const session = await open(adapter, flags, { store, reopen: stored.id, fork, handOver }, stored);
    try {
      const turn = flags.rewind && session.state.thread()?.turns[flags.rewind - 1];
      if (turn) await session.rewind(turn.id);
      return await drive(session, prompt, flags);
    } finally {
      await session.close();
      if (flags.fork) tellHowToResume(session, flags);
    }
  });
}
