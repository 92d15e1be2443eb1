/** Budgets. The model stalls for good at the end of each script, so only the budget can end the turn. */
import type { Budget, Session, Totals } from "@turnwise/core";
import type { SessionOptions } from "@turnwise/core/node";
import { expect } from "vitest";
import { gate, type Reply } from "../model/script.ts";
import { scriptDelegation } from "./reports.ts";
import { allItems, type Stage } from "./stage.ts";

const PROMPT = "Work until you are stopped";

function work(stage: Stage, steps: number): Reply[] {
  const usage = { inputTokens: 900, outputTokens: 100 };
  return Array.from({ length: steps }, (_, step) => ({ calls: [stage.tools.shell(`echo step ${step}`)], usage }));
}

async function exceed(session: Session, limit: keyof Budget): Promise<Partial<Totals>> {
  expect(await session.prompt(PROMPT)).toMatchObject({
    status: "failed",
    error: { code: "budget_exceeded", message: expect.stringContaining(limit) },
  });
  await session.idle();
  expect(allItems(session).filter(({ status }) => status === "running")).toEqual([]);
  return session.state.info.totals ?? {};
}

async function spend(stage: Stage, limit: keyof Budget, options: SessionOptions): Promise<Partial<Totals>> {
  const end = stage.limits.lateUsage ? { text: "Over.", usage: { inputTokens: 3000, outputTokens: 100 } } : undefined;
  stage.model.script(PROMPT, ...work(stage, 4), end ?? { before: gate() });
  return exceed(await stage.open(options), limit);
}

export async function tokens(stage: Stage): Promise<void> {
  const { inputTokens = 0, outputTokens = 0 } = await spend(stage, "tokens", { budget: { tokens: 2500 } });
  expect(inputTokens + outputTokens).toBeGreaterThan(2500);
}

export async function dollars(stage: Stage): Promise<void> {
  const prices = { "*": { input: 1000, output: 1000 } };
  const { usd, inputTokens = 0, outputTokens = 0 } = await spend(stage, "usd", { budget: { usd: 2.5 }, prices });
  expect(usd).toBeGreaterThan(2.5);
  expect(usd).toBeCloseTo((inputTokens + outputTokens) / 1000);
}

/** Where the agent shows a subagent's work, the calls are a subagent's. */
export async function calls(stage: Stage): Promise<void> {
  const steps = [...work(stage, 5), { before: gate() }];
  const delegates = stage.declares("subagents") && stage.tools.subagent && !stage.limits.hiddenSubagents;
  if (delegates) scriptDelegation(stage, PROMPT, steps);
  else stage.model.script(PROMPT, ...steps);
  const { toolCalls } = await exceed(await stage.open({ budget: { toolCalls: 3 } }), "toolCalls");
  expect(toolCalls).toBeGreaterThanOrEqual(3);
}

export async function time(stage: Stage): Promise<void> {
  stage.model.script(PROMPT, { before: gate() });
  const session = await stage.open({ budget: { ms: 1500 } });
  // On a slow machine the time is up before the agent has begun, and then no turn takes the prompt.
  const { error } = await session.prompt(PROMPT).catch((error: unknown) => ({ error }));
  expect(error).toMatchObject({ code: "budget_exceeded", message: expect.stringContaining("ms") });
  await session.idle();
  expect(session.state.info.totals?.ms).toBeGreaterThanOrEqual(1500);
}
