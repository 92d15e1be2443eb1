import { validateUIMessages } from "ai";
import { expect, test, vi } from "vitest";
import { play, recordedOutcomes } from "../../../e2e/bridges/sessions.ts";
import { hasAnswers, streamChat, toUIMessages } from "../src/index.ts";
import { Chat, read } from "./client.ts";

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 5 });
const user = (id, ...parts) => ({ id, role: "user", parts: parts.length > 0 ? parts : [{ type: "text", text: "Hi" }] });

/** Answers each approval as it comes, until the reply has ended. */
async function answerAll(chat, decide) {
  await until(async () => {
    const asked = chat.calls.find(({ state }) => state === "approval-requested");
    if (asked) await chat.addToolApprovalResponse({ id: asked.approval.id, approved: decide() });
    expect([chat.status, chat.lastMessage.metadata.status, asked]).toEqual(["ready", "completed", undefined]);
    expect(hasAnswers(chat)).toBe(false);
  });
  await validateUIMessages({ messages: chat.messages });
}

test("a subagent's approval ends the stream, and its answer continues the same message", async () => {
  const session = await play("claude/subagent-permission");
  const outcomes = recordedOutcomes("claude/subagent-permission");
  const chat = new Chat(session);
  await chat.sendMessage({ text: "Delegate." });
  expect(chat.calls.find(({ approval }) => approval)).toMatchObject({
    state: "approval-requested",
    toolMetadata: { parentId: chat.calls[0].toolCallId },
    approval: { descriptor: session.state.requests[0] },
  });
  await answerAll(chat, () => outcomes.shift() === "allowed");
  const states = ({ parts }) => parts.flatMap(({ toolCallId, state }) => (toolCallId ? [[toolCallId, state]] : []));
  expect(chat.messages).toHaveLength(2);
  expect(states(chat.lastMessage)).toEqual(states(toUIMessages(session)[1]));
});

test("a denial reaches the agent, and shows as one", async () => {
  const session = await play("codex/shell-denied");
  const chat = new Chat(session);
  await chat.sendMessage({ text: "Make the marker." });
  await answerAll(chat, () => false);
  expect(chat.calls).toMatchObject([{ state: "output-denied", toolMetadata: { status: "declined" } }]);
});

test("a page that is loaded while an approval waits can answer it", async () => {
  const session = await play("codex/shell-denied");
  await new Chat(session).sendMessage({ text: "Make the marker." });
  const chat = new Chat(session, {}, JSON.parse(JSON.stringify(toUIMessages(session))));
  await chat.resumeStream();
  await answerAll(chat, () => false);
  expect(chat.messages).toHaveLength(2);
  expect(chat.calls).toMatchObject([{ state: "output-denied" }]);
});

test("a message sent past a waiting approval asks it again", async () => {
  const session = await play("codex/shell-denied");
  const chat = new Chat(session);
  await chat.sendMessage({ text: "Make the marker." });
  await chat.sendMessage({ text: "Are you there?" });
  const [asked] = chat.lastMessage.parts;
  expect(asked).toMatchObject({ toolName: "approval", state: "approval-requested" });
  await chat.addToolApprovalResponse({ id: asked.approval.id, approved: false });
  await until(() => expect(chat.error?.message).toMatch(/only 1 prompt|closed/));
  expect(session.state.thread().turns[0].items.find(({ kind }) => kind === "command").status).toBe("declined");
});

test("a question is a tool that the client answers", async () => {
  const session = await play("claude/question");
  const chat = new Chat(session);
  await chat.sendMessage({ text: "Ask me." });
  const { toolCallId, input } = chat.calls.find(({ toolName }) => toolName === "question");
  const answers = Object.fromEntries(input.questions.map(({ id, choices }) => [id, [choices[0].label]]));

  await chat.addToolOutput({ tool: "question", toolCallId, output: { answers: {} } });
  await until(() => expect(chat.error?.message).toContain("has no answer"));
  await chat.addToolOutput({ tool: "question", toolCallId, output: { answers } });
  await until(() => expect(chat.calls.find((call) => call.toolCallId === toolCallId).providerExecuted).toBe(true));
  await until(() => expect(session.state.requests.map(({ id }) => id)).not.toContain(input.id));
});

test("stopping the chat leaves the session at work, and the reply can be resumed", async () => {
  const session = await play("codex/shell-denied");
  const options = { askAfterMs: Number.POSITIVE_INFINITY };
  const chat = new Chat(session, options);
  const sending = chat.sendMessage({ text: "Make the marker." });
  await until(() => expect(session.state.requests).toHaveLength(1));
  await Promise.all([chat.stop(), sending]);

  const [{ id, options: offered }] = session.state.requests;
  await session.answer(id, { optionId: offered.find(({ kind }) => kind === "deny").id });
  await chat.resumeStream();
  expect(chat.messages).toHaveLength(2);
  expect(chat.lastMessage.parts.at(-1).text).toBe(session.state.thread().turns[0].items.at(-1).text);
});

test("a message that is posted twice is prompted once", async () => {
  const session = await play("codex/shell-denied");
  const post = async () => (await read(await streamChat(session, { messages: [user("u")] }))).message;
  const [first, second] = [await post(), await post()];
  expect(second.parts.at(-1)).toEqual(first.parts.at(-1));
  expect(second.parts.at(-1).state).toBe("approval-requested");
  expect(session.state.queue).toEqual([]);
});

test("an image goes to the agent, and a steer joins the turn", async () => {
  const session = await play("codex/shell-denied");
  const steer = vi.spyOn(session, "steer").mockRejectedValue(new Error("Seen."));
  const file = { type: "file", mediaType: "image/png", url: "data:image/png;base64,AAAA" };
  expect((await read(await streamChat(session, { messages: [user("u", file)] }, { steer: true }))).errors).toEqual([
    "Seen.",
  ]);
  expect(steer).toHaveBeenCalledWith([{ type: "image", mediaType: "image/png", data: "AAAA" }], { id: "u" });
});

test.each([
  ["no body", null, "no chat request"],
  ["no messages", { messages: [] }, "no chat request"],
  ["an empty message", { messages: [user("new", { type: "text", text: " " })] }, "empty"],
  ["a file by URL", { messages: [user("new", { type: "file", url: "/a.png" })] }, "data URL"],
  ["another session's reply", { messages: [{ id: "reply:other", role: "assistant", parts: [] }] }, "no reply"],
  ["a regeneration", { messages: [user("u")], trigger: "regenerate-message" }, "Rewind"],
  ["an edit", { messages: [user("u")], messageId: "u" }, "Rewind"],
])("%s is an error chunk, and the session goes on", async (_, body, words) => {
  const session = await play("codex/shell-denied");
  await read(await streamChat(session, { messages: [user("u")] }));
  expect((await read(await streamChat(session, body))).errors).toEqual([expect.stringContaining(words)]);
  expect(session.state.requests).toHaveLength(1);
});
