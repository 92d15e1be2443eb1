import { setImmediate as breathe } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { countSubscriptions, handwritten } from "../../../e2e/bridges/sessions.ts";
import { toAgUiEvents } from "../src/index.ts";
import { connect } from "./client.ts";

afterEach(() => vi.useRealTimers());
const IDS = { threadId: "thread", runId: "run" };

/** Starts a run, and waits until the client reads it. */
async function watch(s, options?) {
  const client = connect(() => toAgUiEvents(s, { ...IDS, ...options }));
  const ended = client.run();
  while (client.events.length < 2) await breathe();
  return { ...client, ended };
}

function startSubagent(s, id, place = {}) {
  s.start(id, "subagent", { description: id, background: true, threadId: `of ${id}` }, place);
  s.emit("thread.added", { threadId: `of ${id}`, parentItemId: id });
  s.emit("turn.started", { threadId: `of ${id}`, turnId: `${id} 1`, origin: "parent" });
  return { threadId: `of ${id}`, turnId: `${id} 1` };
}

test("the events of a plain turn", async () => {
  const s = handwritten();
  const { events, ended } = await watch(s);
  s.start("__proto__", "assistant");
  for (const word of ["a", "b"]) await breathe(s.delta("__proto__", word));
  s.end("__proto__");
  s.start("c", "command");
  s.end("c");
  s.finish();
  await ended;
  expect(events.map(({ type }) => type).join(" ")).toBe(
    "RUN_STARTED MESSAGES_SNAPSHOT TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT TEXT_MESSAGE_CONTENT TEXT_MESSAGE_END " +
      "TOOL_CALL_START TOOL_CALL_ARGS TOOL_CALL_END TOOL_CALL_RESULT RUN_FINISHED",
  );
});

test("a nested subagent's request suspends both, and the next run takes them up in mid-sentence", async () => {
  const s = handwritten();
  const { agent, events, ended, run } = await watch(s, { askAfterMs: 0 });
  const inner = startSubagent(s, "inner", startSubagent(s, "outer"));
  s.start("a", "assistant", { text: "One" });
  s.start("c", "command", {}, inner);
  const request = { id: "r", threadId: inner.threadId, itemId: "c", kind: "approval", title: "ls", options: [] };
  s.emit("request.opened", { request });

  expect((await ended).outcome.interrupts).toMatchObject([
    { id: "r", reason: "tool_call", toolCallId: "c", subagentRunId: "inner 1" },
  ]);
  expect(events.filter(({ type }) => type.startsWith("SUBAGENT"))).toMatchObject([
    { subagentRunId: "outer 1", parentToolCallId: "outer" },
    { subagentRunId: "inner 1", parentSubagentRunId: "outer 1" },
    { subagentRunId: "inner 1", outcome: { type: "suspended", interruptIds: ["r"] } },
    { subagentRunId: "outer 1", outcome: { type: "suspended", interruptIds: [] } },
  ]);

  s.emit("request.closed", { requestId: "r", outcome: "allowed" });
  s.delta("a", " two");
  events.length = 0;
  const second = run({ resume: [{ interruptId: "r", status: "cancelled" }] });
  while (events.length === 0) await breathe();
  s.delta("a", " three");
  s.update("outer", { summary: "Done." });
  for (const id of ["a", "c", "outer"]) s.end(id);
  s.end("inner", "failed");
  s.finish();
  await second;
  expect(agent.messages.find(({ id }) => id === "a").content).toBe("One two three");
  expect(events.filter(({ type }) => /SUBAGENT_(FINISHED|ERROR)/.test(type))).toMatchObject([
    { subagentRunId: "outer 1", result: "Done." },
    { type: "SUBAGENT_ERROR", subagentRunId: "inner 1", code: "failed" },
  ]);
});

test("live output is an activity, sent at most every 100 ms", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const s = handwritten();
  const { events, ended } = await watch(s);
  s.start("c", "command");
  for (let ms = 0; ms < 250; ms++) {
    await breathe(s.delta("c", "x", "output"));
    vi.advanceTimersByTime(1);
  }
  s.end("c");
  s.finish();
  await ended;
  const activities = events.filter(({ type }) => type === "ACTIVITY_SNAPSHOT");
  expect(activities.map(({ content }) => [content.output.length, content.status])).toEqual([
    [100, "running"],
    [200, "running"],
    [250, "completed"],
  ]);
});

test("late news: replaced text, a revised call, a rewound turn, and kinds from the future", async () => {
  const s = handwritten();
  const { agent, ended } = await watch(s);
  s.start("a", "assistant", { text: "One" });
  s.end("a");
  s.start("c", "command", { output: "old" });
  s.end("c", "interrupted");
  await breathe();
  s.update("a", { text: "Two" });
  s.update("c", { output: "new", status: "completed" });
  s.start("x", "hologram");
  s.emit("hologram.shown");
  s.emit("turn.ended", { status: "completed" });
  s.emit("turn.started", { turnId: "gone", origin: "agent" });
  s.start("n", "notice", { level: "info" }, { turnId: "gone" });
  s.emit("turns.rewound", { turnIds: ["gone"] });
  s.emit("session.activity", { idle: true });
  await ended;
  expect(agent.messages.map(({ id, content }) => [id, content])).toEqual([
    ["p", "Go."],
    ["a", "Two"],
    ["c", undefined],
    ["c:result", "new"],
  ]);
});

test("a restored state is caught up with", async () => {
  const [s, ahead] = [handwritten(), handwritten()];
  const { agent, ended } = await watch(s);
  for (const each of [s, ahead]) {
    startSubagent(each, "sub");
    each.start("a", "assistant", { text: "One" });
  }
  ahead.delta("a", " two");
  for (const id of ["a", "sub"]) ahead.end(id);
  ahead.finish();
  s.state.restore(ahead.state.snapshot());
  expect((await ended).outcome).toEqual({ type: "success" });
  expect(agent.messages.at(-1).content).toBe("One two");
});

test("work whose end is never reported is not left for the client to answer", async () => {
  const s = handwritten();
  const { agent, ended } = await watch(s);
  s.start("c", "command");
  s.update("c", { untracked: true });
  s.finish();
  await ended;
  expect(agent.messages.at(-1)).toMatchObject({ role: "tool", metadata: { turnwise: { status: "running" } } });
});

test("a reader that goes away leaves no subscription and no timer", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const s = handwritten();
  const subscriptions = countSubscriptions(s.state);
  const stream = toAgUiEvents(s, IDS);
  s.start("c", "command");
  s.delta("c", "x", "output");
  expect([subscriptions(), vi.getTimerCount()]).toEqual([1, 2]);
  await stream.cancel();
  expect([subscriptions(), vi.getTimerCount()]).toEqual([0, 0]);
});

test("a run that begins between a turn's start and the news that the session is busy waits for the turn", async () => {
  const s = handwritten();
  s.emit("session.activity", { idle: true });
  const { agent, ended } = await watch(s);
  await breathe(s.emit("session.activity", { idle: false }));
  s.start("a", "assistant", { text: "One" });
  s.end("a");
  s.finish();
  await ended;
  expect(agent.messages.at(-1).content).toBe("One");
});

test("a result has its images and verdict, a superseded message goes, and usage is split by model", async () => {
  const s = handwritten();
  const { agent, events, ended } = await watch(s);
  const verdict = { decision: "allow", by: "policy" };
  const citations = [{ url: "https://example.com/" }];
  s.start("old", "assistant", { text: "Wrong." });
  s.end("old");
  await breathe();
  s.update("old", { superseded: true });
  s.start("c", "tool", {
    name: "look",
    output: "A dot.",
    images: [{ type: "image", mediaType: "image/png", data: "AAAA" }],
    verdict,
  });
  s.end("c");
  s.start("new", "assistant", { text: "Right.", citations });
  s.end("new");
  const usageByModel = { main: { inputTokens: 5, outputTokens: 1 }, advisor: { inputTokens: 2, outputTokens: 1 } };
  s.emit("turn.updated", { patch: { model: "main", usage: { inputTokens: 7, outputTokens: 2 }, usageByModel } });
  s.finish();
  await ended;
  expect(agent.messages.slice(1)).toMatchObject([
    { id: "c" },
    {
      content: "A dot.",
      metadata: { turnwise: { verdict, images: [{ data: "AAAA" }] } },
    },
    { content: "Right.", metadata: { turnwise: { citations } } },
  ]);
  expect(events.at(-1).usage).toMatchObject([
    { model: "main", inputTokens: 5 },
    { model: "advisor", inputTokens: 2 },
  ]);
});
