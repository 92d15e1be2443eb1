/** `run` and `resume`. */
import { type Adapter, type Session, type Totals, TurnwiseError } from "@turnwise/core";
import { openSession, type SessionOptions } from "@turnwise/core/node";
import { agentNamed } from "../agents/catalog.ts";
import { loadAdapter } from "../agents/third-party.ts";
import { drive } from "../drive.ts";
import type { AgentFlags, SessionFlags } from "../flags.ts";
import { readPrompt } from "../inputs.ts";
import { inTermsOfFlags, sessionOptions } from "../session-options.ts";
import { abortable } from "../signals.ts";
import { findSession, withExistingStore, withStore } from "../store.ts";
import { isForPrograms } from "../view/output.ts";

function adapterOf({ agent = "claude", adapter, command, rest }: AgentFlags): Promise<Adapter> {
  const program = { ...(command !== undefined && { command }), ...(rest.length > 0 && { args: rest }) };
  return adapter === undefined ? agentNamed(agent, program) : loadAdapter(adapter, program);
}

/** `spent` is the totals of a session that is continued. */
async function open(adapter: Adapter, flags: SessionFlags, storage: SessionOptions, spent?: Totals): Promise<Session> {
  if (flags.approve === "ask" && !process.stdin.isTTY)
    throw new TurnwiseError("invalid_argument", "--approve ask needs a terminal.");
  const options = { ...(await sessionOptions(adapter, flags, spent)), ...storage };
  return abortable((signal) => openSession(adapter, { ...options, signal })).catch((error: unknown) => {
    throw error instanceof TurnwiseError ? new TurnwiseError(error.code, inTermsOfFlags(error.message)) : error;
  });
}

function tellHowToResume({ id, state }: Session, flags: SessionFlags): void {
  const { store, adapter } = flags;
  if (isForPrograms(flags) || state.info.resumeToken === undefined) return;
  // The store's URL is not repeated, since it may hold a password.
  const same = [typeof store === "string" && "--store", adapter !== undefined && "--adapter"].filter(Boolean);
  process.stderr.write(
    `To continue: turnwise resume ${id}${same.length > 0 ? ` (with the same ${same.join(" and ")})` : ""}\n`,
  );
}

export async function run(text: string | undefined, flags: SessionFlags): Promise<number> {
  const adapter = await adapterOf(flags);
  const prompt = await readPrompt(text, flags);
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
  flags: SessionFlags & { fork?: boolean; rewind?: number },
): Promise<number> {
  return withExistingStore(flags, async (store) => {
    const stored = await findSession(store, id);
    if (flags.rewind !== undefined && flags.rewind > stored.turns) {
      throw new TurnwiseError("not_found", `There is no turn ${flags.rewind}: the session has ${stored.turns}.`);
    }
    const adapter = await adapterOf({ ...flags, agent: stored.agent });
    const prompt = await readPrompt(text, flags);
    const session = await open(
      adapter,
      flags,
      { store, reopen: stored.id, fork: flags.fork },
      flags.fork ? undefined : stored.totals,
    );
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
