/** The options of a session, from the flags of `run` and `resume`. */
import type { Adapter, AgentOptions, Budget, Totals } from "@turnwise/core";
import type { Prices, SessionOptions } from "@turnwise/core/node";
import type { SessionFlags } from "./flags.ts";
import { readJson, readMcpServers } from "./inputs.ts";
import { eventPrinter } from "./view/output.ts";

/** An error of `openSession` names options, where a user of the command needs flags. */
export function inTermsOfFlags(message: string): string {
  return message
    .replace(/`(policy|prices)`/g, "--$1")
    .replace("`handOver`", "--hand-over")
    .replace("`policyKinds`", "--policy-kinds")
    .replace(/policyKinds: \[(.*)\]/, (_, kinds: string) => `--policy-kinds "${kinds.replaceAll('"', "")}"`);
}

/** A person is watching, so an agent that can show its reasoning is asked to. */
export function reasoningFor({ capabilities }: Adapter): Pick<AgentOptions, "reasoning"> {
  return capabilities.includes("reasoning") ? { reasoning: true } : {};
}

/** The flags limit this run, and a session's budget also counts what it spent before. */
function budgetOf({ timeout, maxTokens, maxUsd, maxCalls }: SessionFlags, spent: Partial<Totals>): Budget | undefined {
  const { inputTokens = 0, outputTokens = 0, usd = 0, ms = 0, toolCalls = 0 } = spent;
  const budget = {
    ...(timeout && { ms: ms + timeout }),
    ...(maxTokens && { tokens: inputTokens + outputTokens + maxTokens }),
    ...(maxUsd && { usd: usd + maxUsd }),
    ...(maxCalls && { toolCalls: toolCalls + maxCalls }),
  };
  return Object.keys(budget).length > 0 ? budget : undefined;
}

export async function sessionOptions(
  adapter: Adapter,
  flags: SessionFlags,
  spent: Partial<Totals> = {},
): Promise<SessionOptions> {
  const { cwd, model, mode, instructions, record, settings, policyKinds, mcpConfig, policy, prices } = flags;
  return {
    ...{ cwd, model, mode, instructions, record, settings, policyKinds },
    ...(flags.reasoning === false ? { reasoning: false } : reasoningFor(adapter)),
    ...(flags.literal && { literalPrompts: true }),
    mcpServers: mcpConfig === undefined ? undefined : await readMcpServers(mcpConfig),
    policy: policy === undefined ? undefined : (await import("@turnwise/policy")).rules(await readJson(policy)),
    prices: prices === undefined ? undefined : await readJson<Prices>(prices),
    budget: budgetOf(flags, spent),
    onEvent: eventPrinter(flags),
  };
}
