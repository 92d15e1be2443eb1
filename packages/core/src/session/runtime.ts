import type { Policy, PolicyCall } from "../contract/policy.ts";
import type { Item } from "../model/item.ts";
import type { Budget } from "../model/session.ts";
import { Calls } from "./calls.ts";
import { ChosenSettings } from "./chosen.ts";
import { CommandQueue } from "./command-queue.ts";
import { AgentWaits } from "./control/agent-waits.ts";
import { BudgetGuard } from "./control/budget.ts";
import { Gate } from "./control/gate.ts";
import { ToolCalls } from "./control/tool-calls.ts";
import { APP_SERVER, type ToolSet } from "./control/tool-set.ts";
import { Meter, type Prices } from "./control/totals.ts";
import { Verdicts } from "./control/verdicts.ts";
import { deadlinesOf } from "./deadlines.ts";
import type { Engine } from "./engine.ts";
import { Hooks } from "./hooks.ts";
import { Prompts } from "./prompts.ts";
import { Requests } from "./requests.ts";

const POLICY_MS = 30_000;

export interface RuntimeOptions {
  sessionId: string;
  commandTimeoutMs?: number;
  tools?: ToolSet;
  policy?: Policy;
  policyTimeoutMs?: number;
  realpath: PolicyCall["realpath"];
  budget?: Budget;
  prices?: Prices;
  handOverText?: string;
  onError(error: unknown): void;
}

/** The parts of a live session. Each works through the engine. */
export interface Runtime {
  engine: Engine;
  queue: CommandQueue;
  calls: Calls;
  hooks: Hooks;
  prompts: Prompts;
  requests: Requests;
  chosen: ChosenSettings;
  toolCalls?: ToolCalls;
}

/** A session has the parts for tools, a policy and a budget only if it uses them. */
export function createRuntime(engine: Engine, options: RuntimeOptions): Runtime {
  const { sessionId, tools, policy, realpath, budget, handOverText, onError } = options;
  const deadlines = deadlinesOf(options.commandTimeoutMs);
  const queue = new CommandQueue(engine);
  const calls = new Calls(engine, queue, deadlines);
  const hooks = new Hooks(engine, queue, deadlines.reply, onError);
  const prompts = new Prompts({ engine, queue, hooks, deadlines, handOverText });
  const requests = new Requests(engine, policy !== undefined);
  const runtime: Runtime = { engine, queue, calls, hooks, prompts, requests, chosen: new ChosenSettings(engine) };
  const meter = new Meter(engine, options.prices);
  if (budget) new BudgetGuard(engine, calls, meter, budget, hooks);
  if (!tools && !policy) return runtime;

  const waits = new AgentWaits(engine);
  const timeoutMs = options.policyTimeoutMs ?? POLICY_MS;
  const verdicts = new Verdicts(engine, hooks, requests, { policy, timeoutMs, sessionId, realpath, onError });
  const isAppTool = (item: Item): boolean =>
    item.kind === "tool" && item.server === APP_SERVER && tools?.has(item.name) === true;
  if (tools) runtime.toolCalls = new ToolCalls(engine, waits, verdicts, tools, sessionId);
  new Gate(engine, waits, verdicts, isAppTool);
  return runtime;
}
