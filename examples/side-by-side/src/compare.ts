import { type Adapter, TurnwiseError } from "@turnwise/core";
import { openSession, type SessionOptions } from "@turnwise/core/node";

export interface Contender {
  adapter: Adapter;
  options?: SessionOptions;
}

export interface Outcome {
  agent: string;
  status: string;
  /** The agent's last message, or why it has none. */
  answer: string;
  seconds?: number;
  commands?: number;
  outputTokens?: number | undefined;
}

async function ask({ adapter, options }: Contender, prompt: string): Promise<Outcome> {
  const session = await openSession(adapter, { onApproval: () => "deny", onQuestion: () => "deny", ...options });
  try {
    const { id, startedAt } = await session.prompt(prompt);
    await session.idle();
    // Subagents have threads of their own, and one that ends late can make the agent start another turn.
    const turns = session.snapshot().threads.flatMap((thread) => thread.turns);
    const own = session.state.thread()?.turns.flatMap((turn) => turn.items) ?? [];
    const first = session.state.turn(id);
    const tokens = turns.flatMap((turn) => turn.usage?.outputTokens ?? []);
    return {
      agent: adapter.name,
      status: first?.status ?? "unknown",
      answer: first?.error?.message ?? own.findLast((item) => item.kind === "assistant")?.text ?? "",
      seconds: Math.round((Math.max(...turns.map((turn) => turn.endedAt ?? startedAt)) - startedAt) / 100) / 10,
      commands: turns.flatMap((turn) => turn.items).filter((item) => item.kind === "command").length,
      outputTokens: tokens.length > 0 ? tokens.reduce((sum, each) => sum + each) : undefined,
    };
  } finally {
    await session.close();
  }
}

/** Sends the prompt to every agent at once. One that is missing or fails doesn't stop the others. */
export function compare(contenders: Contender[], prompt: string): Promise<Outcome[]> {
  return Promise.all(
    contenders.map((contender) =>
      ask(contender, prompt).catch((error: unknown) => {
        if (!(error instanceof TurnwiseError)) throw error;
        return { agent: contender.adapter.name, status: error.code, answer: error.message };
      }),
    ),
  );
}
