/** What a session starts from: the app's options, and the stored session that it may continue. */
import type { Adapter, SessionContext } from "../contract/adapter.ts";
import { initialInfo } from "../machine/pipeline.ts";
import { TurnwiseError } from "../model/errors.ts";
import type { AgentOptions } from "../model/options.ts";
import type { Chosen, SessionInfo, Snapshot, UnsentPrompt } from "../model/session.ts";
import { withRetriesApart } from "../model/thread.ts";
import { chosenIn } from "../session/chosen.ts";
import { handOverOf } from "../session/hand-over.ts";
import { agentOptionsOf, type SessionOptions } from "./options.ts";

export interface Start {
  info: SessionInfo;
  agentOptions: AgentOptions;
  /** What the session runs with, for the store to remember. */
  chosen: Chosen;
  /** The conversation that the agent resumes. */
  resumed?: SessionContext["previous"];
  /** The conversation before the last hand-over, for the agent's first prompt. */
  handOverText?: string;
  /** The notice of a hand-over that happens now. */
  account?: string;
}

function defined<Value extends object>(value: Value): Value {
  return Object.fromEntries(Object.entries(value).filter(([, each]) => each !== undefined)) as Value;
}

/** Another agent has other models and modes. What keeps a session safe carries over, and is refused if it is lacking. */
function carriedOver(stored: Chosen, adapter: Adapter): { chosen: Chosen; lost: string[] } {
  const { settings, literalPrompts } = stored;
  const optional = (["instructions", "reasoning"] as const).filter((name) => stored[name]);
  const kept = optional.filter((name) => adapter.capabilities.includes(name));
  return {
    chosen: defined({ settings, literalPrompts, ...Object.fromEntries(kept.map((name) => [name, stored[name]])) }),
    lost: optional.filter((name) => !kept.includes(name)),
  };
}

export function startOf(
  adapter: Adapter,
  options: SessionOptions,
  cwd: string,
  { previous, borrowed, leftBehind = [] }: { previous?: Snapshot; borrowed?: boolean; leftBehind?: UnsentPrompt[] },
): Start {
  const { model, mode, instructions, settings, reasoning, literalPrompts, handOver, store } = options;
  const named = defined({ model, mode, instructions, settings, reasoning, literalPrompts });
  const { user = previous?.info.user, metadata = previous?.info.metadata, budget } = options;
  const policyKinds = adapter.policyKinds && [...adapter.policyKinds];
  const info = { ...initialInfo(adapter, cwd), ...structuredClone(defined({ policyKinds, budget, user, metadata })) };
  if (!previous)
    return { info: store ? { ...info, chosen: named } : info, agentOptions: agentOptionsOf(options), chosen: named };

  const old = previous.info;
  const turns = previous.threads[0]?.turns ?? [];
  const stored = chosenIn(old);
  const { chosen: restored, lost } =
    old.agent === adapter.name ? { chosen: stored, lost: [] } : carriedOver(stored, adapter);
  const chosen = { ...restored, ...named };
  const change = handOver ? { from: old.agent, turns: turns.length } : old.handOver;
  const context = change?.turns ? handOverOf(turns.slice(0, change.turns)) : undefined;
  // What the caller names is stored only once the agent has accepted it.
  const kept = { chosen: restored, handOver: change, totals: old.totals, budget: budget ?? (old.budget && {}) };
  Object.assign(
    info,
    defined({ ...kept, title: old.title, renamed: old.renamed, asleep: old.asleep ? false : undefined }),
  );

  const own = turns.slice(change?.turns ?? 0);
  // Some agents save nothing before the first turn, and there is no context to lose then.
  const resume = own.length > 0 ? old.resumeToken : undefined;
  if (own.length > 0 && resume === undefined) {
    const message = "The agent gave no way to resume this session, so its context is lost. Reopen it with `handOver`.";
    throw new TurnwiseError("resume_failed", message);
  }
  const unsent = [...(previous.unsent ?? []), ...leftBehind];
  const resumed = { turns: withRetriesApart(own), unsent, instructions: stored.instructions };
  const missing = lost.length > 0 ? ` It can't take the session's ${lost.join(" or ")}.` : "";
  return {
    info,
    chosen,
    agentOptions: agentOptionsOf({ ...options, ...chosen, resume, fork: resume !== undefined && borrowed }),
    resumed: resume === undefined ? undefined : resumed,
    handOverText: context?.text,
    account:
      handOver && context ? `${adapter.name} takes over from ${old.agent}. ${context.account}${missing}` : undefined,
  };
}
