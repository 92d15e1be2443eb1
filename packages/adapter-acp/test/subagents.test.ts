import { describe, expect, test } from "vitest";
import { FakeAgent, FULL_V1, FULL_V2, open, SESSION, until } from "./fake-agent.ts";
import { block, call, done, patch, play, prompt, say, text, turn, update } from "./frames.ts";

const RUNNING = { state: "running" };
const IDLE = { state: "idle", stopReason: "end_turn" };
const child = (sessionId, fields, parent?) => update("subagent_update", { sessionId, ...fields }, parent);
const texts = (thread) => thread.turns.map(({ items }) => items.map((item) => item.text));

describe("a child session", () => {
  test("keeps its text out of the parent's, and its last message is the report", () => {
    const { items, threads } = turn([
      child("k", { title: "Count", description: "general-purpose", state: RUNNING }),
      say("Counting.", "1", "k"),
      say("Seven", "2", "k"),
      say(".", "2", "k"),
      child("k", { state: IDLE }),
    ]);
    expect(items).toMatchObject([
      { description: "Count", agentType: "general-purpose", status: "completed", summary: "Seven." },
    ]);
    expect(texts(threads[1])).toEqual([["Counting.", "Seven."]]);
  });

  test("may speak before it is announced", () => {
    const { threads } = play([prompt(1), say("Early", "1", "k"), child("k", { state: RUNNING })]);
    expect(texts(threads[1])).toEqual([["Early"]]);
  });

  test("outlives the parent's turn as background work", () => {
    const messages = [prompt(1), child("k", { state: RUNNING }), done(1)];
    expect(play(messages)).toMatchObject({ idle: false, items: [{ status: "running", background: true }] });
    expect(play([...messages, child("k", { state: IDLE })])).toMatchObject({ idle: true, turns: [{}] });
  });

  test("runs again when it is given more work", () => {
    const run = (words) => [
      update("session_message", { messageId: words, recipientSessionId: "k", content: [text(words)] }, "k"),
      child("k", { state: RUNNING }),
      say("Done.", `re ${words}`, "k"),
      child("k", { state: IDLE }),
    ];
    const { threads, items } = turn([child("k", {}), ...run("First"), ...run("Second")]);
    expect(items).toMatchObject([{ description: "First", status: "completed" }]);
    expect(texts(threads[1])).toEqual([
      ["First", "Done."],
      ["Second", "Done."],
    ]);
  });

  test.each([
    [{ stopReason: "cancelled" }, { status: "interrupted" }],
    [
      { stopReason: "error", error: { code: -32603, message: "No model" } },
      { status: "failed", error: "No model" },
    ],
  ])("has its own end: %j", (ending, expected) => {
    const { items, turns } = turn([
      child("k", { state: RUNNING }),
      child("k", { state: { state: "idle", ...ending } }),
    ]);
    expect(items).toMatchObject([expected]);
    expect(turns[0].status).toBe("completed");
  });

  test("has children of its own, but never an ancestor", () => {
    const { threads, diagnostics } = play([prompt(1), child("k", {}), child("g", {}, "k"), child("k", {}, "g")]);
    expect(threads[2].parentItemId).toBe(threads[1].turns[0].items[0].id);
    expect(diagnostics).toMatchObject([{ code: "malformed_message" }]);
  });
});

describe("a call that delegates", () => {
  test("starts one subagent for each task, and each has its own end", () => {
    const tasks = [
      { name: "A", task: "Do a" },
      { name: "B", task: "Do b" },
    ];
    const results = [
      { index: 1, exitCode: 1, error: "Broke" },
      { index: 0, exitCode: 0, output: "Did a" },
    ];
    const ending = patch({ status: "completed", rawOutput: { details: { results } } });
    expect(turn([call({ kind: "other", rawInput: { tasks } }), ending]).items).toMatchObject([
      { description: "A", status: "completed", summary: "Did a" },
      { description: "B", status: "failed", error: "Broke" },
    ]);
  });

  test("and fails has the error without its fence", () => {
    const ending = patch({ status: "failed", content: [block("```\nNo model\n```")] });
    expect(turn([call({ kind: "think", name: "Agent" }), ending]).items).toMatchObject([{ error: "No model" }]);
  });

  test("whose end is never told is marked so, and is not waited for", () => {
    const launch = call({ kind: "think", name: "Agent", rawInput: { description: "Count", prompt: "Count them" } });
    const { items, idle } = turn([launch, patch({ status: "completed", content: [block("Async agent launched.")] })]);
    expect(items).toMatchObject([{ status: "running", background: true, untracked: true }]);
    expect(idle).toBe(true);
  });
});

describe("stop", () => {
  async function withWork(protocolVersion, updates, handlers = {}) {
    const agent = new FakeAgent({
      initialize: () => (protocolVersion === 2 ? FULL_V2 : FULL_V1),
      "session/prompt": () => {
        for (const [name, fields] of updates) agent.update(name, fields);
        return protocolVersion === 2 ? { messageId: "m" } : { stopReason: "end_turn" };
      },
      ...handlers,
    });
    const session = await open(agent, { adapter: { protocolVersion } });
    void session.prompt("Go.");
    const { id } = await until(() => session.state.thread().turns[0]?.items.find(({ background }) => background));
    return { agent, stop: () => session.stop(id) };
  }
  const listing = (work) => ["state_update", { state: "running", background: [work] }];
  const capabilities = { cancel: {} };

  test("cancels a child's session", async () => {
    const { agent, stop } = await withWork(1, [["subagent_update", { sessionId: "k", capabilities, state: RUNNING }]]);
    await stop();
    expect(agent.got("session/cancel")).toEqual([{ sessionId: "k" }]);
  });

  test("cancels a terminal", async () => {
    const updates = [
      ["state_update", RUNNING],
      ["terminal_update", { terminalId: "t", command: "watch", capabilities }],
      ["tool_call_update", { toolCallId: "c", kind: "execute", content: [{ type: "terminal", terminalId: "t" }] }],
      listing({ type: "terminal", terminalId: "t" }),
    ];
    const { agent, stop } = await withWork(2, updates, { "terminal/cancel": () => ({}) });
    await stop();
    expect(agent.got("terminal/cancel")).toEqual([{ sessionId: SESSION, terminalId: "t" }]);
  });

  test("cancels a tool call", async () => {
    const updates = [
      ["state_update", RUNNING],
      ["tool_call_update", { toolCallId: "c", kind: "fetch", capabilities }],
      listing({ type: "tool_call", toolCallId: "c" }),
    ];
    const { agent, stop } = await withWork(2, updates, { "tool_call/cancel": () => ({}) });
    await stop();
    expect(agent.got("tool_call/cancel")).toEqual([{ sessionId: SESSION, toolCallId: "c" }]);
  });

  test("is refused where the agent does not offer it", async () => {
    const updates = [["state_update", RUNNING], ["subagent_update", { sessionId: "k" }], listing({ sessionId: "k" })];
    await expect((await withWork(2, updates)).stop()).rejects.toMatchObject({ code: "unsupported" });
  });
});
