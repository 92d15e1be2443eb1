import { describe, expect, test } from "vitest";
import { FakeAgent, open, until } from "./fake-agent.ts";
import { call, done, host, patch, play, prompt, say, text, turn, update } from "./frames.ts";

/** Replays messages of the agent of this name. */
function as(name, messages) {
  const opening = [
    host({ id: "i", method: "initialize", params: {} }),
    { id: "i", result: { protocolVersion: 1, agentInfo: { name } } },
    host({ id: "n", method: "session/new", params: {} }),
    { id: "n", result: { sessionId: "s" } },
  ];
  const result = play([...opening, ...messages], { handshake: false });
  expect(result.diagnostics).toEqual([]);
  return result;
}

/** Has an agent ask in a turn, and gives the result that it gets for the answer. */
async function resultOf(method, params, answer, adapter = {}) {
  const responses = [];
  const agent = new FakeAgent({
    async "session/prompt"() {
      responses.push(await agent.ask(method, params));
      return { stopReason: "end_turn" };
    },
  });
  const session = await open(agent, { adapter });
  const running = session.prompt("Go");
  const { id } = await until(() => session.state.requests[0]);
  await (answer ? session.answer(id, answer) : session.interrupt());
  await running;
  return responses[0].result;
}

describe("an answer reaches the agent in its own form", () => {
  const options = [
    { id: "a", label: "Tea" },
    { id: "b", label: "Milk" },
  ];
  const cursor = { questions: [{ id: "q", prompt: "Which?", options }] };
  const grok = { questions: [{ question: "Which?", options }] };

  test.each([
    [
      "cursor/ask_question",
      cursor,
      { answers: { q: ["Milk"] } },
      { outcome: { outcome: "answered", answers: [{ questionId: "q", selectedOptionIds: ["b"] }] } },
    ],
    ["cursor/ask_question", cursor, undefined, { outcome: { outcome: "cancelled" } }],
    ["cursor/create_plan", { plan: "Do it." }, { optionId: "accept" }, { outcome: { outcome: "accepted" } }],
    [
      "cursor/create_plan",
      { plan: "Do it." },
      { optionId: "decline", message: "No" },
      { outcome: { outcome: "rejected", reason: "No" } },
    ],
    [
      "_x.ai/ask_user_question",
      grok,
      { answers: { 0: ["Milk"] } },
      { outcome: "accepted", answers: { "Which?": ["Milk"] } },
    ],
    ["_x.ai/exit_plan_mode", { planContent: "Do it." }, { optionId: "accept" }, { outcome: "approved" }],
  ])("%s, %j, %j", async (method, params, answer, result) => {
    expect(await resultOf(method, params, answer)).toEqual(result);
  });
});

test("an app's own extension asks, rewrites and hears", async () => {
  const acme = (client) => ({
    call: (each) => (each.title === "zap" ? { ...each, kind: "execute", rawInput: { command: "ls" } } : undefined),
    notifications: { "acme/hint": ({ hint }) => client.update({ sessionUpdate: "notice", title: hint }) },
    requests: {
      "acme/confirm": () => ({
        ask: {
          title: "Sure?",
          options: [{ id: "yes", kind: "allow", label: "Yes" }],
          write: ({ optionId }) => ({ said: optionId }),
          read: ({ said }) => ({ optionId: said }),
          cancelled: {},
        },
      }),
    },
  });
  const options = { extensions: [acme] };
  const { items } = turn([call({ title: "zap" }), { method: "acme/hint", params: { hint: "Slow" } }], { options });
  expect(items).toMatchObject([
    { kind: "command", command: "ls" },
    { kind: "notice", text: "Slow" },
  ]);
  expect(await resultOf("acme/confirm", {}, { optionId: "yes" }, options)).toEqual({ said: "yes" });
});

test("Cursor's later to-dos are merged into its plan", () => {
  const todos = (id, merge, ...list) => ({ id, method: "cursor/update_todos", params: { merge, todos: list } });
  const first = todos(
    0,
    false,
    { id: "1", content: "A", status: "pending" },
    { id: "2", content: "B", status: "pending" },
  );
  expect(turn([first, todos(2, true, { id: "1", status: "completed" })]).items).toMatchObject([
    {
      steps: [
        { text: "A", status: "completed" },
        { text: "B", status: "pending" },
      ],
    },
  ]);
});

describe("Copilot", () => {
  const spent = (id, inputTokens) => done(id, "end_turn", { usage: { inputTokens, outputTokens: inputTokens / 10 } });

  test("its running totals are counted once", () => {
    const { turns } = as("Copilot", [prompt(1), say("A"), spent(1, 100), prompt(2), say("B"), spent(2, 300)]);
    expect(turns.map(({ usage }) => usage.inputTokens)).toEqual([100, 200]);
  });

  test("its own words are notices, and a last error fails the turn", () => {
    const { turns, items } = as("Copilot", [prompt(1), say("Info: /p/a"), say("Error: 429 Slow down"), done(1)]);
    expect(items.map(({ level }) => level)).toEqual(["info", "error"]);
    expect(turns).toMatchObject([{ status: "failed", error: { code: "rate_limited" } }]);
    expect(as("Other", [prompt(1), say("Error: 429"), done(1)]).turns).toMatchObject([{ status: "completed" }]);
  });

  test.each(["move", "edit", "execute", "read"])("an MCP server's call that it labels %s is a tool's", (kind) => {
    const opened = host({ id: "m", method: "session/new", params: { mcpServers: [{ name: "app" }] } });
    const itemsFor = (fields) => as("Copilot", [opened, prompt(1), call({ title: "app-card", ...fields })]).items;
    expect(itemsFor({ kind, rawInput: { id: 1 } })).toMatchObject([{ kind: "tool", name: "card", server: "app" }]);
    const own = { kind: "execute", rawInput: { command: "make", description: "app-card" } };
    expect(itemsFor(own)).toMatchObject([{ kind: "command", command: "make" }]);
  });

  test.each([
    ["idle", { status: "completed", summary: "Seven" }],
    ["running", { status: "running" }],
  ])("a background subagent that it reads as %s", (state, expected) => {
    const rawInput = { prompt: "Count", agent_type: "general-purpose", mode: "background" };
    const result = (toolCallId, content) => patch({ toolCallId, status: "completed", rawOutput: { content } });
    const { items } = as("Copilot", [
      prompt(1),
      call({ kind: "other", rawInput }),
      result("c", "Agent started in background with agent_id: a-1. More words."),
      call({ toolCallId: "r", title: "read_agent", kind: "read", rawInput: { agent_id: "a-1" } }),
      result("r", `Agent is so. agent_id: a-1, status: ${state}, description: Survey\n\n[Turn 0]\nSeven`),
    ]);
    expect(items[0]).toMatchObject({ kind: "subagent", background: true, ...expected });
  });

  describe("a call of the second of two background subagents, for which it asks before it announces it", () => {
    const launch = (id) => [
      call({ kind: "other", rawInput: { prompt: id, agent_type: "general-purpose", mode: "background" } }, id),
      patch({ status: "completed", rawOutput: { content: `Agent started in background with agent_id: ${id}.` } }, id),
    ];
    const toolCall = { toolCallId: "c", title: "Build", kind: "execute", rawInput: { command: "make" } };
    const options = ["allow_once", "reject_once"].map((kind) => ({ optionId: kind, kind, name: kind }));
    const asked = [
      prompt(1),
      ...launch("a-1"),
      ...launch("a-2"),
      { id: 0, method: "session/request_permission", params: { sessionId: "s", toolCall, options } },
    ];
    const announced = call({ ...toolCall, _meta: { "github.com/copilot": { agentId: "a-2" } } });
    const answer = (optionId) => host({ id: 0, result: { outcome: { outcome: "selected", optionId } } });

    test.each([
      ["is allowed, then announced", [answer("allow_once"), announced], "running"],
      ["is announced, then allowed", [announced, answer("allow_once")], "running"],
      ["is announced, then denied", [announced, answer("reject_once")], "declined"],
    ])("%s, and is in that subagent's thread", (_, messages, status) => {
      const { threads } = as("Copilot", [...asked, ...messages]);
      const commandsOf = ({ turns }) => turns.flatMap(({ items }) => items).filter(({ kind }) => kind === "command");
      expect(threads.map(commandsOf)).toMatchObject([[], [], [{ command: "make", status }]]);
    });

    test("takes its open request along", () => {
      const { threads, requests } = as("Copilot", [...asked, announced]);
      expect(requests).toMatchObject([{ threadId: threads[2].id, itemId: threads[2].turns[0].items.at(-1).id }]);
    });
  });

  test("an edit has the whole file's diff", () => {
    const content = [{ type: "diff", path: "/p/a", oldText: "two", newText: "2" }];
    const diff = "diff --git a/p/a b/p/a\n--- a/p/a\n+++ b/p/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n";
    const end = patch({ status: "completed", content, rawOutput: { detailedContent: `\n${diff}` } });
    expect(turn([call({ kind: "edit", content }), end]).items[0].changes).toEqual([
      { path: "/p/a", operation: "update", diff },
    ]);
  });
});

test("Cline's list of commands fails if one does", () => {
  const rawOutput = [
    { query: "a", result: "A\n", success: true },
    { query: "b", result: "[Command exited with code 2]\nB\n\n[stderr]\nno\n", success: false },
  ];
  const { items } = turn([
    call({ kind: "execute", rawInput: { commands: ["a", "b"] } }),
    patch({ status: "completed", rawOutput }),
  ]);
  expect(items).toMatchObject([{ command: "a\nb", output: "A\nB\n", stderr: "no\n", exitCode: 2, status: "failed" }]);
});

describe("Gemini", () => {
  test("a retry supersedes the message that it restarts", () => {
    const retry = { content: text("_[Stream interrupted. Retrying response...]_"), _meta: { retry: true } };
    const { items } = as("gemini-cli", [
      prompt(1),
      say("Hal"),
      update("agent_thought_chunk", retry),
      say("Whole"),
      done(1),
    ]);
    expect(items).toMatchObject([{ text: "Hal", superseded: true }, { kind: "notice" }, { text: "Whole" }]);
  });

  test.each([
    ['{"error":{"message":"Overloaded.","code":503}}', "Overloaded"],
    ["fetch failed", "fetch failed"],
    ['{"cut off', '{"cut off'],
  ])("a retry after %s gives the provider's words", (cause, words) => {
    const content = text(`[Retry 1/10] ${cause}. Retrying in 5s...`);
    const { items } = as("gemini-cli", [prompt(1), update("agent_thought_chunk", { content })]);
    expect(items).toMatchObject([{ kind: "notice", text: `[Retry 1/10] ${words}. Retrying in 5s...` }]);
  });

  test("tokens count as they are spent, and by model at the end", () => {
    const running = [prompt(1), say("A"), update("usage_update", { used: 110, size: 1000 })];
    expect(as("gemini-cli", running).turns[0].usage).toEqual({ inputTokens: 110, outputTokens: 0 });
    const usage = { inputTokens: 100, outputTokens: 10 };
    const quota = { model_usage: [{ model: "flash", token_count: { input_tokens: 100, output_tokens: 10 } }] };
    const { turns } = as("gemini-cli", [...running, done(1, "end_turn", { usage, _meta: { quota } })]);
    expect(turns).toMatchObject([{ usage, model: "flash" }]);
  });
});
