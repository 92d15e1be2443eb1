/** The capabilities that are things an agent asks or reports. */
import type { ItemOf, Request, RequestOption, Session } from "@turnwise/core";
import { expect } from "vitest";
import { type Gate, gate, type Reply } from "../model/script.ts";
import { itemsOf, needed, type Stage, textsOf, until } from "./stage.ts";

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

/** Scripts a child that runs one command and reports, and gives the parent's reply that starts it. */
function delegate({ model, tools }: Stage, background: boolean, before?: Gate): Reply {
  model.script(TASK, { before, calls: [tools.shell("echo seven")] }, tools.report?.(REPORT) ?? REPORT);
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
  const { model, tools } = stage;
  const { awaitSubagent } = tools;
  model.script("Delegate the survey", delegate(stage, false));
  if (awaitSubagent) model.script("Delegate the survey", (request) => ({ calls: [awaitSubagent(request)] }));
  model.script("Delegate the survey", "The survey is in.");
  const session = await stage.open();
  const turn = await session.prompt("Delegate the survey");
  await session.idle();

  expect(turn.status).toBe("completed");
  expect(textsOf(turn)).toEqual(["The survey is in."]);
  expectFinishedChild(stage, session);
}

/** Waits until the parent's turn is over and its child is stuck at the gate. */
async function outlivingChild(stage: Stage, hold: Gate): Promise<{ session: Session; item: ItemOf<"subagent"> }> {
  stage.model.script("Start the survey", delegate(stage, true, hold), "It runs.", "It is over.");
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
