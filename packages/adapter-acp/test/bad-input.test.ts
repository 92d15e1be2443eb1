import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FakeAgent, NEVER, open, rpcError, SESSION, until } from "./fake-agent.ts";

const authMethods = [{ id: "browser", name: "Browser", description: "Run `agent login`" }];
const codes = (session) => session.snapshot().diagnostics.map(({ code }) => code);

describe("an agent that needs a login", () => {
  const initialize = () => ({ protocolVersion: 1, authMethods });
  const refusal = rpcError(-32000, "Authentication required");
  const error = { code: "auth_required", message: expect.stringContaining("browser: Run `agent login`") };

  test("fails the opening with the ways to log in", async () => {
    const agent = new FakeAgent({ initialize, "session/new": refusal });
    await expect(open(agent)).rejects.toMatchObject(error);
    expect(agent.closed).toBe(true);
  });

  test("says the same when the login fails", async () => {
    const agent = new FakeAgent({ initialize, authenticate: rpcError(-32603, "No browser") });
    await expect(open(agent, { adapter: { authMethod: "browser" } })).rejects.toMatchObject(error);
  });

  test("fails the turn, if it tells only then", async () => {
    const session = await open(new FakeAgent({ initialize, "session/prompt": refusal }));
    expect(await session.prompt("Hi")).toMatchObject({ status: "failed", error });
  });
});

test.each([0, 3, "0.0.9"])("an agent that speaks an unknown protocol version (%j) is refused", async (version) => {
  const agent = new FakeAgent({ initialize: () => ({ protocolVersion: version }) });
  await expect(open(agent)).rejects.toMatchObject({
    code: "protocol_error",
    message: expect.stringContaining(`version ${version} `),
  });
  expect(agent.closed).toBe(true);
});

test.each([
  ["initialize", {}],
  ["initialize", null],
  ["session/new", { sessionId: 7 }],
])("a malformed answer to %s (%j) fails the opening", async (method, result) => {
  await expect(open(new FakeAgent({ [method]: () => result }))).rejects.toMatchObject({
    code: "protocol_error",
    message: expect.stringContaining(method),
  });
});

test("an agent that prints a banner on stdout works, and the banner is kept", async () => {
  const agent = new FakeAgent();
  agent.print("\ufeffWelcome to Agent 1.0\r\n\r\n[1, 2]\n");
  const session = await open(agent);
  expect((await session.prompt("Hi")).status).toBe("completed");
  expect(session.snapshot().diagnostics).toMatchObject([
    { code: "invalid_json", line: expect.stringContaining("Welcome to Agent 1.0") },
    { code: "invalid_json", line: "[1, 2]" },
  ]);
});

describe("an agent that answers with a JSON-RPC error", () => {
  test("in the handshake fails the opening", async () => {
    const agent = new FakeAgent({ "session/new": rpcError(-32603, "Internal error", { details: "disk full" }) });
    await expect(open(agent)).rejects.toThrow("The agent refused session/new: Internal error: disk full");
  });

  test("with a null id in the handshake fails the opening at once", async () => {
    const agent = new FakeAgent({
      initialize: () => {
        agent.send({ id: null, error: { code: -32600, message: "Invalid request" } });
        return NEVER;
      },
    });
    await expect(open(agent)).rejects.toThrow("The agent refused initialize: Invalid request");
  });

  test.each([
    [-32603, "agent_error"],
    [429, "rate_limited"],
  ])("to a prompt (%i) fails that turn alone, and its text is kept", async (rpcCode, code) => {
    const answers = [rpcError(rpcCode, "The model is busy"), () => ({ stopReason: "end_turn" })];
    const agent = new FakeAgent({
      "session/prompt": () => {
        agent.say("Let me");
        return answers.shift()();
      },
    });
    const session = await open(agent);
    expect(await session.prompt("One")).toMatchObject({
      status: "failed",
      error: { code, message: "The model is busy" },
      items: [{ text: "One" }, { text: "Let me" }],
    });
    expect((await session.prompt("Two")).status).toBe("completed");
  });

  test("to nothing is a diagnostic", async () => {
    const agent = new FakeAgent();
    const session = await open(agent);
    agent.send({ id: 99, error: { code: -32603, message: "Stray" } });
    await until(() => codes(session).length > 0);
    expect(session.snapshot()).toMatchObject({
      status: "open",
      diagnostics: [{ message: expect.stringContaining("Stray") }],
    });
  });
});

test.each([0, "0", "__proto__"])("an agent that calls a method that we lack (id %j) gets an error", async (id) => {
  const agent = new FakeAgent();
  const session = await open(agent);
  expect(await agent.ask("cursor/task", {}, id)).toMatchObject({ id, error: { code: -32601 } });
  expect(session.snapshot().diagnostics).toMatchObject([{ message: expect.stringContaining("cursor/task") }]);
});

test.each([
  ["session/request_permission", { options: [] }],
  ["elicitation/create", { mode: "url", url: "https://login.example/", message: "Open this" }],
])("a %s that can't be shown gets an error, and nothing waits", async (method, params) => {
  const agent = new FakeAgent();
  const session = await open(agent);
  expect(await agent.ask(method, params)).toMatchObject({ error: { code: -32602 } });
  expect(session.snapshot()).toMatchObject({ requests: [], diagnostics: [{ code: "malformed_message" }] });
});

test("an unknown or malformed update is a diagnostic, and the turn goes on", async () => {
  const agent = new FakeAgent({
    "session/prompt": () => {
      agent.update("weather_update");
      agent.update("tool_call", { toolCallId: 7 });
      agent.update("_vendor/ping");
      agent.send({ method: "session/update", params: null });
      agent.say("Still here.");
      return { stopReason: "end_turn" };
    },
  });
  const session = await open(agent);
  expect((await session.prompt("Hi")).items.at(-1)).toMatchObject({ text: "Still here." });
  expect(codes(session)).toEqual(["unknown_message", "malformed_message", "malformed_message"]);
});

test("an agent that ignores a cancel has its turn ended, and its late answer ends no other", async () => {
  const prompts = [];
  const agent = new FakeAgent({
    "session/prompt": (_, id) => {
      prompts.push(id);
      return NEVER;
    },
  });
  const session = await open(agent);
  const first = session.prompt("One");
  await until(() => prompts.length === 1);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const now = vi.spyOn(performance, "now");
  onTestFinished(() => now.mockRestore());
  const interrupted = session.interrupt();
  await until(() => agent.got("session/cancel").length > 0);
  now.mockReturnValue(performance.now() + 60_000);
  await vi.advanceTimersByTimeAsync(60_000);
  vi.useRealTimers();
  await interrupted;
  expect(agent.got("session/cancel")).toEqual([{ sessionId: SESSION }]);
  expect((await first).status).toBe("interrupted");
  expect(codes(session)).toEqual(["cancel_ignored"]);

  const second = session.prompt("Two");
  await until(() => prompts.length === 2);
  agent.send({ id: prompts[0], result: { stopReason: "cancelled" } });
  agent.say("Second.");
  agent.send({ id: prompts[1], result: { stopReason: "end_turn" } });
  expect(await second).toMatchObject({ status: "completed", items: [{ text: "Two" }, { text: "Second." }] });
});

describe("an agent that exits", () => {
  test("before the handshake fails the opening with its code and last words", async () => {
    const agent = new FakeAgent({ initialize: () => agent.exit(2, "unknown flag --acp\n") });
    await expect(open(agent)).rejects.toMatchObject({
      code: "agent_exited",
      message: expect.stringMatching(/2.*unknown flag --acp/s),
    });
  });

  test("mid-turn leaves nothing running or pending, and what it printed is kept", async () => {
    const agent = new FakeAgent({
      "session/prompt": () => {
        agent.update("tool_call", { toolCallId: "c", kind: "execute", title: "make", rawInput: { command: "make" } });
        agent.update("tool_call_update", { toolCallId: "c", _meta: { terminal_output: { data: "Exit code 1\n" } } });
        void agent.ask("session/request_permission", { options: [{ optionId: "y", kind: "allow_once" }] });
        agent.exit(1);
      },
    });
    const session = await open(agent);
    expect(await session.prompt("Hi")).toMatchObject({
      status: "interrupted",
      items: [{}, { status: "interrupted", output: "Exit code 1\n", exitCode: null }],
    });
    expect(session.snapshot()).toMatchObject({ status: "closed", error: { code: "agent_exited" }, requests: [] });
  });
});

test("any chunking of the bytes gives the same text, with a raw U+2028 in it", async () => {
  const words = "a\u2028b\u2029🙂";
  const params = {
    sessionId: SESSION,
    update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text: words } },
  };
  const agent = new FakeAgent({
    "session/prompt": async () => {
      for (const byte of Buffer.from(`${JSON.stringify({ method: "session/update", params })}\r\n`)) {
        agent.print(Buffer.of(byte));
        await new Promise(setImmediate);
      }
      return { stopReason: "end_turn" };
    },
  });
  expect((await (await open(agent)).prompt("Hi")).items.at(-1)).toMatchObject({ text: words });
});
