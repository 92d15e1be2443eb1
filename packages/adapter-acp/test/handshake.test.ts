import { describe, expect, test } from "vitest";
import { acp } from "../src/index.ts";
import { FakeAgent, FULL_V1, FULL_V2, open, rpcError, SESSION } from "./fake-agent.ts";
import { text } from "./frames.ts";
import { schemaFaults } from "./schema.ts";

const VERSIONS = [
  { protocolVersion: 1, offer: FULL_V1, login: "authenticate" },
  { protocolVersion: 2, offer: FULL_V2, login: "auth/login" },
];

const methods = (agent) => agent.received.map(({ method }) => method);
const transcript = (session) =>
  session.state.thread().turns.map(({ status, items }) => [status, ...items.map((item) => item.text)]);

test("the schema check finds a wrong line", () => {
  const message = { jsonrpc: "2.0", id: 1, method: "session/prompt", params: { sessionId: "s", prompt: "Hi" } };
  expect(schemaFaults(1, message)).toHaveLength(1);
  expect(schemaFaults(2, { jsonrpc: "2.0", id: 1, method: "authenticate", params: {} })).toHaveLength(1);
  expect(schemaFaults(1, { jsonrpc: "2.0", id: 1, result: {} }, "session/request_permission")).toHaveLength(1);
});

test.each([{}, { command: "" }, { command: "a", protocolVersion: 3 }, { command: "a", additionalDirectories: ["b"] }])(
  "acp(%j) is refused",
  (options) => {
    expect(() => acp(options)).toThrow(expect.objectContaining({ code: "invalid_argument" }));
  },
);

describe.each(VERSIONS)("version $protocolVersion", ({ protocolVersion, offer, login }) => {
  const initialize = () => offer;

  test("a new session gets the servers, the instructions and the other roots", async () => {
    const agent = new FakeAgent({ initialize });
    const session = await open(agent, {
      adapter: { protocolVersion, additionalDirectories: ["/data"] },
      instructions: "Be brief.",
      mcpServers: {
        local: { command: "server", args: ["--quiet"], env: { LEVEL: "1" } },
        remote: { url: "https://mcp.example/", headers: { "X-Team": "a" } },
      },
    });
    expect(agent.got("session/new")).toMatchObject([
      {
        cwd: session.state.info.cwd,
        additionalDirectories: ["/data"],
        systemPrompt: { mode: "append", content: [text("Be brief.")] },
        mcpServers: [
          { name: "local", command: "server", args: ["--quiet"], env: [{ name: "LEVEL", value: "1" }] },
          { type: "http", name: "remote", url: "https://mcp.example/", headers: [{ name: "X-Team", value: "a" }] },
        ],
      },
    ]);
    expect(session.state.info).toMatchObject({ agentSessionId: SESSION, resumeToken: SESSION });
    expect(session.state.info.capabilities).toEqual(
      expect.arrayContaining(["resume", "fork", "images", "listSessions"]),
    );
  });

  test("`authMethod` logs in before the session starts", async () => {
    const agent = new FakeAgent({ initialize, [login]: () => ({}) });
    await open(agent, { adapter: { protocolVersion, authMethod: "key" } });
    expect(methods(agent)).toEqual(["initialize", login, "session/new"]);
    expect(agent.got(login)).toEqual([{ methodId: "key" }]);
  });

  test("`resume` continues without a replay", async () => {
    const agent = new FakeAgent({ initialize, "session/resume": () => ({}) });
    const session = await open(agent, { adapter: { protocolVersion }, resume: "earlier" });
    expect(agent.got("session/resume")).toMatchObject([{ sessionId: "earlier" }]);
    expect(session.state.info.resumeToken).toBe("earlier");
  });

  test("`history` brings the earlier turns, each ended", async () => {
    const replay = () => {
      for (const [i, [asked, said]] of [
        ["One?", "One."],
        ["Two?", "Two."],
      ].entries()) {
        for (const part of [asked.slice(0, 2), asked.slice(2)])
          agent.update("user_message_chunk", { messageId: `u${i}`, content: text(part) });
        agent.say(said);
      }
      return {};
    };
    const agent = new FakeAgent({ initialize, "session/load": replay, "session/resume": replay });
    const session = await open(agent, { adapter: { protocolVersion, history: true }, resume: SESSION });
    expect(methods(agent).at(-1)).toBe(protocolVersion === 1 ? "session/load" : "session/resume");
    expect(transcript(session)).toEqual([
      ["completed", "One?", "One."],
      ["completed", "Two?", "Two."],
    ]);
    expect(session.state.idle).toBe(true);
  });

  test("history that comes unasked on a resume is history too", async () => {
    const agent = new FakeAgent({
      initialize,
      "session/resume": () => {
        agent.update("user_message_chunk", { messageId: "u", content: text("One?") });
        agent.say("One.");
        return {};
      },
    });
    const session = await open(agent, { adapter: { protocolVersion }, resume: SESSION });
    expect(transcript(session)).toEqual([["completed", "One?", "One."]]);
  });

  test("`fork` continues under a new id", async () => {
    const agent = new FakeAgent({ initialize, "session/fork": () => ({ sessionId: "copy" }) });
    const session = await open(agent, { adapter: { protocolVersion }, resume: "earlier", fork: true });
    expect(agent.got("session/fork")).toMatchObject([{ sessionId: "earlier" }]);
    expect(session.state.info.resumeToken).toBe("copy");
  });

  test("a list of sessions is read to its last page, and a cursor that repeats ends it", async () => {
    const pages = {
      first: {
        sessions: [{ sessionId: "a", cwd: "/p", title: "A", updatedAt: "2026-01-02T03:04:05Z" }],
        nextCursor: "x",
      },
      x: { sessions: [{ sessionId: "b", cwd: "/p", title: null, updatedAt: "never" }], nextCursor: "x" },
    };
    const agent = new FakeAgent({ initialize, "session/list": ({ cursor = "first" }) => pages[cursor] });
    const session = await open(agent, { adapter: { protocolVersion } });
    expect(await session.listAgentSessions()).toEqual([
      { resumeToken: "a", cwd: "/p", title: "A", updatedAt: Date.UTC(2026, 0, 2, 3, 4, 5) },
      { resumeToken: "b", cwd: "/p" },
    ]);
  });
});

test("a list that never ends is refused, and one that is malformed is an error", async () => {
  let page = 0;
  const agent = new FakeAgent({
    initialize: () => FULL_V1,
    "session/list": () => (page < 1000 ? { sessions: [], nextCursor: `${++page}` } : { sessions: 7 }),
  });
  const session = await open(agent);
  await expect(session.listAgentSessions()).rejects.toMatchObject({ code: "limit_exceeded" });
  await expect(session.listAgentSessions()).rejects.toMatchObject({ code: "protocol_error" });
});

test.each([
  ["answers with 1", FULL_V1],
  ["repeats the number that it was sent", { ...FULL_V1, protocolVersion: 2 }],
])("an agent that is asked for version 2 and %s is spoken to in version 1", async (_, offer) => {
  const session = await open(new FakeAgent({ initialize: () => offer }), { adapter: { protocolVersion: 2 } });
  await session.prompt("Hi");
  expect(transcript(session)).toEqual([["completed", "Hi", "Done."]]);
});

test("an update that precedes the reply to session/new is kept", async () => {
  const agent = new FakeAgent({
    "session/new": () => {
      agent.update("available_commands_update", { availableCommands: [{ name: "review", input: { hint: "path" } }] });
      return { sessionId: SESSION };
    },
  });
  expect((await open(agent)).state.info.slashCommands).toEqual([{ name: "review", argumentHint: "path" }]);
});

test.each([
  { resume: "earlier" },
  { resume: "earlier", fork: true },
  { instructions: "Be brief." },
  { model: "large" },
  { mode: "plan" },
  { mcpServers: { remote: { url: "https://mcp.example/" } } },
  { adapter: { additionalDirectories: ["/data"] } },
])("%j is refused by an agent that lacks it, and the agent is ended", async (options) => {
  const agent = new FakeAgent();
  await expect(open(agent, options)).rejects.toMatchObject({ code: "unsupported" });
  expect(agent.closed).toBe(true);
});

describe("a resume never starts afresh silently", () => {
  const initialize = () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } });

  test.each([
    ["not found", rpcError(-32002, "Resource not found")],
    ["an internal error", rpcError(-32603, "Internal error", { details: "no such file" })],
    ["an empty success", () => ({})],
    ["null", () => null],
  ])("%s", async (_, load) => {
    const agent = new FakeAgent({ initialize, "session/load": load });
    await expect(open(agent, { resume: "gone" })).rejects.toMatchObject({
      code: "resume_failed",
      message: expect.stringMatching(/gone.*without `resume`/),
    });
    expect(methods(agent)).not.toContain("session/new");
  });
});
