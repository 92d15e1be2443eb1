import { TurnwiseError } from "../model/errors.ts";
import type { AgentOptions } from "../model/options.ts";
import { CALL_KINDS, type SessionInfo } from "../model/session.ts";
import { need } from "../session/checks.ts";
import { checkBudget } from "../session/control/budget.ts";
import type { SessionOptions } from "./options.ts";

type Offer = Pick<SessionInfo, "agent" | "capabilities" | "policyKinds">;

/** Refuses a session that asks for more than the agent offers. The handshake may narrow the offer, so this runs twice. */
export function checkRequirements(offer: Offer, agentOptions: AgentOptions, options: SessionOptions): void {
  const { agent, capabilities, policyKinds: shown = [] } = offer;
  const { tools = {}, policy, policyKinds = CALL_KINDS, budget, prices } = options;
  for (const name of Object.keys(agentOptions)) need(agent, capabilities, name);
  if (Object.keys(tools).length > 0 && !capabilities.includes("mcpServers")) need(agent, capabilities, "tools");
  if (budget) checkBudget(budget, prices, offer);
  const hidden = policy ? policyKinds.filter((kind) => !shown.includes(kind)) : [];
  if (hidden.length === 0) return;
  const gap = `The ${agent} agent can't show a policy every call of these kinds: ${hidden.join(", ")}.`;
  throw new TurnwiseError("unsupported", `${gap} To settle for the rest, pass policyKinds: ${JSON.stringify(shown)}.`);
}
