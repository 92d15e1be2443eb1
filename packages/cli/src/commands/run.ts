/** `run` and `resume`. */
import { type Adapter, type Session, TurnwiseError } from "@turnwise/core";
import { openSession, type SessionOptions } from "@turnwise/core/node";
import { agentNamed } from "../agents/catalog.ts";
import { loadAdapter } from "../agents/third-party.ts";
import { drive } from "../drive.ts";
import type { AgentFlags, SessionFlags } from "../flags.ts";
import { readMcpServers, readPrompt } from "../inputs.ts";
import { abortable } from "../signals.ts";
import { findSession, withStore } from "../store.ts";
import { eventPrinter } from "../view/output.ts";

function adapterOf({ agent = "claude", adapter, command, rest }: AgentFlags): Promise<Adapter> {
  const program = { ...(command !== undefined && { command }), ...(rest.length > 0 && { args: rest }) };
  return adapter === undefined ? agentNamed(agent, program) : loadAdapter(adapter, program);
}

async function open(adapter: Adapter, flags: SessionFlags, storage: SessionOptions): Promise<Session> {
  const { cwd, model, mode, instructions, record, mcpConfig, approve } = flags;
  if (approve === "ask" && !process.stdin.isTTY)
    throw new TurnwiseError("invalid_argument", "--approve ask needs a terminal.");
  const mcpServers = mcpConfig === undefined ? undefined : await readMcpServers(mcpConfig);
  const options = { ...storage, cwd, model, mode, instructions, record, mcpServers, onEvent: eventPrinter(flags) };
  return abortable((signal) => openSession(adapter, { ...options, signal }));
}

function tellHowToResume({ id, state }: Session, { json, events }: SessionFlags): void {
  if (json || events || state.info.resumeToken === undefined) return;
  process.stderr.write(`To continue: turnwise resume ${id}\n`);
}

export async function run(prompt: string | undefined, flags: SessionFlags): Promise<number> {
  const adapter = await adapterOf(flags);
  const parts = await readPrompt(prompt, flags.image);
  if (flags.store === false) return drive(await open(adapter, flags, {}), parts, flags);
  return withStore(flags, async (store) => {
    const session = await open(adapter, flags, { store });
    const exitCode = await drive(session, parts, flags);
    tellHowToResume(session, flags);
    return exitCode;
  });
}

async function rewind(session: Session, turnNumber: number): Promise<void> {
  const turns = session.state.thread()?.turns ?? [];
  const turn = turns[turnNumber - 1];
  if (!turn) throw new TurnwiseError("not_found", `There is no turn ${turnNumber}: the session has ${turns.length}.`);
  await session.rewind(turn.id);
}

export function resume(
  id: string,
  prompt: string | undefined,
  flags: SessionFlags & { fork?: boolean; rewind?: number },
): Promise<number> {
  return withStore(flags, async (store) => {
    const stored = await findSession(store, id);
    const adapter = await adapterOf({ ...flags, agent: stored.agent });
    const parts = await readPrompt(prompt, flags.image);
    const session = await open(adapter, flags, { store, reopen: stored.id, fork: flags.fork });
    try {
      if (flags.rewind !== undefined) await rewind(session, flags.rewind);
      return await drive(session, parts, flags);
    } finally {
      await session.close();
      if (flags.fork) tellHowToResume(session, flags);
    }
  });
}
