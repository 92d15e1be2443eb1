import { expect, test, vi } from "vitest";
import { play } from "../../../e2e/bridges/sessions.ts";
import { runAgent } from "../src/index.ts";
import { connect } from "./client.ts";

async function interrupted(name, options?) {
  const session = await play(name, options);
  const client = connect((input) => runAgent(session, input));
  const { outcome } = await client.run({ text: "Go." });
  const [interrupt] = outcome.interrupts ?? [];
  const answer = (payload, status = "resolved") =>
    client.run({ resume: [{ interruptId: interrupt.id, status, payload }] });
  return { ...client, session, outcome, interrupt, answer };
}

test.each([
  ["a refusal", { approved: false }, "resolved"],
  ["a bare false", false, "resolved"],
  ["a cancelled interrupt", undefined, "cancelled"],
])("%s denies the call", async (_, payload, status) => {
  const { agent, interrupt, answer } = await interrupted("codex/shell-denied");
  expect(interrupt).toMatchObject({ reason: "tool_call", message: "touch denied.txt" });
  expect((await answer(payload, status)).outcome).toEqual({ type: "success" });
  const result = agent.messages.find(({ toolCallId }) => toolCallId === interrupt.toolCallId);
  expect(result.metadata.turnwise.status).toBe("declined");
  expect(agent.messages.filter(({ role }) => role === "user")).toHaveLength(1);
  // The protocol wants a resume to be safe to repeat.
  expect((await answer(payload, status)).type).toBe("RUN_FINISHED");
});

test("an answer that doesn't fit is a RUN_ERROR, and the request still waits", async () => {
  const { session, answer } = await interrupted("codex/shell-denied");
  const allow = session.state.requests[0].options.find(({ kind }) => kind === "allow");
  for (const payload of [undefined, {}, { approved: "no" }, { approved: false, optionId: allow.id }]) {
    expect(await answer(payload)).toMatchObject({ type: "RUN_ERROR", code: "invalid_argument" });
  }
  expect((await answer(false)).type).toBe("RUN_FINISHED");
});

test("an option and edited arguments are passed on", async () => {
  const { session, interrupt, answer } = await interrupted("claude/edit");
  const passed = vi.spyOn(session, "answer").mockRejectedValue(new Error("Seen."));
  const { id: optionId } = session.state.requests[0].options.findLast(({ kind }) => kind.startsWith("allow"));
  expect(interrupt.responseSchema.properties.editedArgs).toBeDefined();
  await answer({ approved: true, optionId, editedArgs: { a: 1 } });
  expect(passed).toHaveBeenCalledWith(interrupt.id, { optionId, updatedInput: { a: 1 } });
});

test("a question is answered by its schema", async () => {
  const { session, interrupt, answer } = await interrupted("claude/question");
  const questions = Object.entries(interrupt.responseSchema.properties.answers.properties);
  const answers = Object.fromEntries(questions.map(([id, { items }]) => [id, [(items.enum ?? items.examples)[0]]]));
  expect(interrupt.reason).toBe("input_required");
  expect((await answer({ answers })).type).toBe("RUN_FINISHED");
  expect(session.state.requests.map(({ id }) => id)).not.toContain(interrupt.id);
});

test("a request that the session's own handler settles is no interrupt", async () => {
  const session = await play("codex/shell-denied", { onApproval: () => "deny" });
  const { run } = connect((input) => runAgent(session, input, { askAfterMs: 30_000 }));
  expect((await run({ text: "Go." })).outcome).toEqual({ type: "success" });
});

test("a new client gets the history and the interrupt that waits", async () => {
  const { agent, session, outcome } = await interrupted("codex/shell-denied");
  const later = connect((input) => runAgent(session, input));
  expect((await later.run()).outcome).toEqual(outcome);
  expect(later.agent.messages.map(({ id }) => id)).toEqual(agent.messages.map(({ id }) => id));
});

test("an image goes to the agent, and a steer joins the turn", async () => {
  const session = await play("codex/shell-denied");
  const steer = vi.spyOn(session, "steer").mockRejectedValue(new Error("Seen."));
  const { agent, run } = connect((input) => runAgent(session, input, { steer: true }));
  const source = { type: "data", value: "AAAA", mimeType: "image/png" };
  agent.addMessage({ id: "u", role: "user", content: [{ type: "image", source }] });
  expect(await run()).toMatchObject({ type: "RUN_ERROR", message: "Seen." });
  expect(steer).toHaveBeenCalledWith([{ type: "image", mediaType: "image/png", data: "AAAA" }], { id: "u" });
});

const input = (content) => ({ threadId: "t", runId: "r", messages: [{ id: "u", role: "user", content }] });
test.each([
  ["no body", null, "invalid_argument"],
  ["an empty message", input(" "), "invalid_argument"],
  ["an image by URL", input([{ type: "image", source: { type: "url", value: "/a.png" } }]), "unsupported"],
])("%s is a RUN_ERROR, and the session goes on", async (_, body, code) => {
  const session = await play("codex/shell-denied");
  expect(await connect(() => runAgent(session, body)).run()).toMatchObject({ type: "RUN_ERROR", code });
  expect(session.state.status).toBe("open");
});
