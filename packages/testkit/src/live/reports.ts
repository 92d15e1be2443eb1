/** The capabilities that are things an agent asks or reports. */
import type { ItemOf, Request, RequestOption, Session } from "@turnwise/core";
import { expect } from "vitest";
import type { AgentTools } from "../agents/setup.ts";
import { type Gate, gate, type Reply, type Step } from "../model/script.ts";
import { itemsOf, mentions, needed, type Stage, textsOf, until } from "./stage.ts";

const TASK = "Count the lighthouses";
const REPORT = "There are seven lighthouses.";

function optionId({ options }: Request, kind: RequestOption["kind"]): string {
  return needed(
    options.find((option) => option.kind === kind),
    `an option of kind ${kind}`,
  ).id;
}

/** Has the agent try to create a file, and waits until it asks. */
export async function askedToTouch(
  stage: Stage,
  session: Session,
  file: string,
): Promise<{ request: Request; allow: string; turn: ReturnType<Session["prompt"]> }> {
  stage.model.script(`Create ${file}`, { calls: [stage.tools.shell(`touch ${file}`)] }, "Over.");
  const turn = session.prompt(`Create ${file}`);
  const request = await until("an approval request", () => session.state.requests[0]);
  expect(request.kind).toBe("approval");
  expect(JSON.stringify([request.title, request.detail, request.input])).toContain(file);
  expect(stage.has(file), "the command ran before it was allowed").toBe(false);
  return { request, allow: optionId(request, "allow"), turn };
}

export async function approvals(stage: Stage): Promise<void> {
  const session = await stage.open();
  const first = await askedToTouch(stage, session, "allowed.txt");
  await session.answer(first.request.id, { optionId: first.allow });
  expect(itemsOf(await first.turn, "command")).toMatchObject([{ status: "completed" }]);
  expect(stage.has("allowed.txt")).toBe(true);

  const second = await askedToTouch(stage, session, "denied.txt");
  await session.answer(second.request.id, { optionId: optionId(second.request, "deny") });
  expect(itemsOf(await second.turn, "command")).toMatchObject([{ status: "declined", output: "", exitCode: null }]);
  expect(stage.has("denied.txt")).toBe(false);
  await expect(session.answer(second.request.id, { optionId: second.allow })).rejects.toMatchObject({
    code: "not_found",
  });
}

export async function denyMessage(stage: Stage): Promise<void> {
  const message = "That folder belongs to the harbour master";
  const session = await stage.open();
  const { request, turn } = await askedToTouch(stage, session, "denied.txt");
  await session.answer(request.id, { optionId: optionId(request, "deny"), message });

  expect(itemsOf(await turn, "command")).toMatchObject([
    { status: "declined", verdict: { decision: "deny", by: "app", reason: message } },
  ]);
  await session.idle();
  const heard = stage.model.requests.some((each) => mentions(each, message));
  expect(heard, "the model hears the reason").toBe(true);
}

export async function updatedInput(stage: Stage): Promise<void> {
  const session = await stage.open();
  const { request, allow, turn } = await askedToTouch(stage, session, "asked.txt");
  const input: unknown = JSON.parse(JSON.stringify(request.input).replaceAll("asked.txt", "changed.txt"));
  await session.answer(request.id, { optionId: allow, updatedInput: input });

  expect((await turn).status).toBe("completed");
  expect({ asked: stage.has("asked.txt"), changed: stage.has("changed.txt") }).toEqual({ asked: false, changed: true });
}

export async function questions(stage: Stage): Promise<void> {
  const call = needed(stage.tools.question?.({ text: "Which colour?", choices: ["Teal", "Ochre"] }), "tools.question");
  stage.model.script("Ask me", { calls: [call] }, ({ messages }) => {
    return messages.some(({ role, text }) => role === "tool" && text.includes("Ochre")) ? "Ochre it is." : "No answer.";
  });
  const session = await stage.open();
  const turn = session.prompt("Ask me");
  const request = await until("a question", () => session.state.requests.find(({ kind }) => kind === "question"));
  const question = request.questions?.[0];
  expect(`${request.title} ${question?.text}`).toContain("Which colour?");
  expect(question?.choices.map(({ label }) => label)).toEqual(expect.arrayContaining(["Teal", "Ochre"]));
  await session.answer(request.id, { answers: { [question?.id ?? ""]: ["Ochre"] } });

  expect(textsOf(await turn).at(-1)).toBe("Ochre it is.");
}

export async function usage(stage: Stage): Promise<void> {
  const session = await stage.open();
  for (const spent of [
    { inputTokens: 1200, outputTokens: 34 },
    { inputTokens: 1500, outputTokens: 56 },
  ]) {
    stage.model.script(`Spend ${spent.inputTokens}`, { text: "Spent.", usage: spent });
    const { id } = await session.prompt(`Spend ${spent.inputTokens}`);
    expect(await until("the turn's usage", () => session.state.turn(id)?.usage)).toMatchObject(spent);
  }
}

export async function cost(stage: Stage): Promise<void> {
  const session = await stage.open();
  let before = 0;
  for (const prompt of ["Spend a little", "Spend some more"]) {
    stage.model.script(prompt, { text: "Spent.", usage: { inputTokens: 20_000, outputTokens: 500 } });
    await session.prompt(prompt);
    await until("the cost to grow", () => (session.state.info.costUsd ?? 0) > before);
    before = session.state.info.costUsd ?? 0;
  }
  await until("the cost to reach the totals", () => Math.abs((session.state.info.totals?.usd ?? 0) - before) < 1e-6);
}

/** Scripts a turn in which a subagent takes these steps and reports, while its parent waits. */
export function scriptDelegation({ model, tools }: Stage, prompt: string, steps: Step[]): void {
  const { awaitSubagent } = tools;
  model.script(TASK, ...steps, tools.report?.(REPORT) ?? REPORT);
  model.script(prompt, launch(tools, false));
  if (awaitSubagent) model.script(prompt, (request) => ({ calls: [awaitSubagent(request)] }));
  model.script(prompt, "The survey is in.");
}

function launch(tools: AgentTools, background: boolean): Reply {
  return { calls: [needed(tools.subagent?.({ description: "Survey", prompt: TASK, background }), "tools.subagent")] };
}

function expectFinishedChild(stage: Stage, session: Session): void {
  const children = itemsOf(session.state.thread(), "subagent");
  expect(children).toMatchObject([{ status: "completed" }]);
  const thread = session.state.thread(children[0]?.threadId);
  expect(thread?.turns).toMatchObject([{ origin: "parent", status: "completed" }]);
  expect(itemsOf(session.state.thread(), "command"), "the child's work in the parent's thread").toEqual([]);
  if (stage.limits.hiddenSubagents) return;
  expect(itemsOf(thread, "command")).toMatchObject([{ status: "completed", output: expect.stringMatching(/^seven/) }]);
  expect(children[0]?.summary).toContain(REPORT);
}

export async function subagents(stage: Stage): Promise<void> {
  scriptDelegation(stage, "Delegate the survey", [{ calls: [stage.tools.shell("echo seven")] }]);
  const session = await stage.open();
  const turn = await session.prompt("Delegate the survey");
  await session.idle();

  expect(turn.status).toBe("completed");
  expect(textsOf(turn)).toEqual(["The survey is in."]);
  expectFinishedChild(stage, session);
}

/** Waits until the parent's turn is over and its child is stuck at the gate. */
async function outlivingChild(stage: Stage, hold: Gate): Promise<{ session: Session; item: ItemOf<"subagent"> }> {
  const { model, tools } = stage;
  model.script(TASK, { before: hold, calls: [tools.shell("echo seven")] }, tools.report?.(REPORT) ?? REPORT);
  model.script("Start the survey", launch(tools, true), "It runs.", "It is over.");
  const session = await stage.open();
  expect((await session.prompt("Start the survey")).status).toBe("completed");
  await hold.reached;
  const item = await until("the subagent's item", () => itemsOf(session.state.thread(), "subagent")[0]);
  expect(item).toMatchObject({ status: "running", background: true });
  expect(session.state.thread(item.threadId)?.turns).toMatchObject([{ status: "running" }]);
  expect(session.state.idle).toBe(false);
  return { session, item };
}

export async function backgroundSubagent(stage: Stage): Promise<void> {
  const hold = gate();
  const { session } = await outlivingChild(stage, hold);
  hold.open();
  await session.idle();
  expectFinishedChild(stage, session);
}

export async function stopSubagent(stage: Stage): Promise<void> {
  const { session, item } = await outlivingChild(stage, gate());
  await session.stop(item.id);
  await session.idle();

  expect(session.state.item(item.id)?.status).toBe("interrupted");
  expect(session.state.thread(item.threadId)?.turns).toMatchObject([{ status: "interrupted" }]);
}
