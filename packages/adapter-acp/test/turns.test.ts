import { describe, expect, test } from "vitest";
import { FakeAgent, FULL_V1, FULL_V2, NEVER, open, rpcError, until } from "./fake-agent.ts";
import { call, cancel, done, host, patch, play, prompt, say, shell, text, turn, update } from "./frames.ts";

const V2 = { version: 2 };
const state = (name, more = {}) => update("state_update", { state: name, ...more });
const accepted = (id) => ({ id, result: { messageId: `m${id}` } });
const outline = ({ turns }) => turns.map(({ origin, status, items }) => [origin, status, ...items.map((i) => i.text)]);

test("a turn that we cancelled is interrupted, although the agent says end_turn", () => {
  const { turns, items } = play([prompt(1), shell("sleep 9"), cancel, patch({ status: "completed" }), done(1)]);
  expect([turns[0].status, items[0].status]).toEqual(["interrupted", "interrupted"]);
});

test("a turn with only config updates is marked as having produced nothing, unless it was a slash command", () => {
  const config = update("config_option_update", { configOptions: [] });
  expect(play([prompt(1), config, done(1)]).items).toMatchObject([{ kind: "notice", code: "empty_turn" }]);
  expect(play([prompt(1, "/clear"), config, done(1)]).items).toEqual([]);
});

test("a stop reason is kept", () => {
  expect(play([prompt(1), say("A"), done(1, "max_tokens")]).turns).toMatchObject([{ stopReason: "max_tokens" }]);
});

test("a message ends at another id, another kind or a call", () => {
  const thought = update("agent_thought_chunk", { content: text("Hm") });
  const { items } = turn([say("A", "1"), say("B", "1"), say("C", "2"), thought, say("D"), shell("ls"), say("E")]);
  expect(items.map((item) => item.text ?? item.command)).toEqual(["AB", "C", "Hm", "D", "ls", "E"]);
});

test("a call's end ends a message that has no id, and no other", () => {
  const around = (id) => turn([shell("ls"), say("A", id), patch({ status: "completed" }), say("B", id)]).items.slice(1);
  expect(around(undefined)).toMatchObject([{ text: "A" }, { text: "B" }]);
  expect(around("m")).toMatchObject([{ text: "AB" }]);
});

test("a call id that comes again in a later turn, or after its end, is a new call", () => {
  const run = (command) => [shell(command), patch({ status: "completed", rawOutput: { stdout: command } })];
  const { items } = play([prompt(1), ...run("a"), ...run("b"), done(1), prompt(2), ...run("c"), done(2)]);
  expect(items.map(({ output }) => output)).toEqual(["a", "b", "c"]);
});

test.each([
  ["apart", { inputTokens: 10, outputTokens: 5, cachedReadTokens: 90, totalTokens: 105 }, { inputTokens: 100 }],
  ["inside", { inputTokens: 100, outputTokens: 5, cachedReadTokens: 90, totalTokens: 105 }, { inputTokens: 100 }],
  ["beside thought", { inputTokens: 100, outputTokens: 5, thoughtTokens: 7, totalTokens: 112 }, { outputTokens: 12 }],
])("tokens are counted once: %s", (_, usage, expected) => {
  expect(play([prompt(1), say("A"), done(1, "end_turn", { usage })]).turns[0].usage).toMatchObject(expected);
});

test.each([-1, 0.5, 1e308, "7"])("a turn ends although a token count is %j", (inputTokens) => {
  const usage = { inputTokens, outputTokens: 1, cachedReadTokens: inputTokens };
  const [{ status, usage: kept }] = play([prompt(1), say("A"), done(1, "end_turn", { usage })]).turns;
  expect([status, kept]).toEqual(["completed", undefined]);
});

test("zeros and the context's fill are no usage", () => {
  const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
  const { turns } = play([prompt(1), update("usage_update", { used: 5, size: 9 }), done(1, "cancelled", { usage })]);
  expect(turns[0]).not.toHaveProperty("usage");
});

describe("version 2", () => {
  test("an idle state with no stop reason does not end a turn that has not begun", () => {
    const messages = [prompt(1), accepted(1), state("idle"), state("running"), say("A")];
    expect(outline(play(messages, V2))).toEqual([["user", "running", "Go.", "A"]]);
  });

  test("running with no prompt is the agent's own turn", () => {
    const run = (words) => [state("running"), say(words, words), state("idle", { stopReason: "end_turn" })];
    expect(outline(play([prompt(1), accepted(1), ...run("A"), ...run("B")], V2))).toEqual([
      ["user", "completed", "Go.", "A"],
      ["agent", "completed", "B"],
    ]);
  });

  test("the late end of a turn that ignored its cancel does not end the next", () => {
    const first = [prompt(1), accepted(1), state("running"), cancel];
    const late = state("idle", { stopReason: "cancelled" });
    const { turns } = play([...first, prompt(2), accepted(2), late, state("running"), say("B")], V2);
    expect(turns.map(({ status }) => status)).toEqual(["interrupted", "running"]);
  });

  test("a whole message replaces its chunks", () => {
    const whole = update("agent_message", { messageId: "m", content: [text("Right.")] });
    expect(turn([say("Wrong", "m"), whole], V2).items).toMatchObject([{ text: "Right." }]);
  });

  test("a prompt that the agent refuses is rejected, and opens no turn", async () => {
    const agent = new FakeAgent({ initialize: () => FULL_V2, "session/prompt": rpcError(-32602, "Too long") });
    const session = await open(agent, { adapter: { protocolVersion: 2 } });
    await expect(session.prompt("Hi")).rejects.toThrow("Too long");
    expect(session.snapshot()).toMatchObject({ idle: true, threads: [{ turns: [] }] });
  });
});

test.each([
  [1, FULL_V1],
  [2, FULL_V2],
])("version %i: a prompt carries its images", async (protocolVersion, offer) => {
  const agent = new FakeAgent({ initialize: () => offer, "session/prompt": () => NEVER });
  const session = await open(agent, { adapter: { protocolVersion } });
  session.prompt([text("See"), { type: "image", mediaType: "image/png", data: "AAAA" }]).catch(() => {});
  expect((await until(() => agent.got("session/prompt")[0])).prompt).toEqual([
    text("See"),
    { type: "image", mimeType: "image/png", data: "AAAA" },
  ]);
});

describe("a steer", () => {
  async function steered(outcome) {
    const ids = [];
    const agent = new FakeAgent({
      initialize: () => FULL_V1,
      "session/prompt": (_, id) => {
        agent.say("Working.");
        return ids.push(id) === 1 ? NEVER : { stopReason: "end_turn" };
      },
      "_session/steering": () => {
        setImmediate(() => agent.send(done(ids[0])));
        return { outcome };
      },
    });
    const session = await open(agent);
    void session.prompt("One");
    await until(() => session.state.thread().turns[0]?.items.length === 2);
    await session.steer("Two");
    return outline(session.state.thread());
  }

  test("joins the running turn", async () => {
    expect(await steered("injected")).toEqual([["user", "completed", "One", "Working.", "Two"]]);
  });

  test("that comes too late gets a turn of its own", async () => {
    expect(await steered("promptRequired")).toEqual([
      ["user", "completed", "One", "Working."],
      ["user", "completed", "Two", "Working."],
    ]);
  });

  test("that fails is rejected", async () => {
    await expect(steered("failed")).rejects.toMatchObject({ code: "agent_error" });
  });
});

test("replayed history has no turn for context or a tool's result, and no command that it doesn't know", () => {
  const user = (words) => update("user_message_chunk", { content: text(words) });
  const { turns } = play(
    [
      host({ id: 0, method: "initialize", params: {} }),
      { id: 0, result: { protocolVersion: 1 } },
      host({ id: 1, method: "session/load", params: { sessionId: "s" } }),
      user("<session_context>\nToday\n</session_context>"),
      user("Run it"),
      update("agent_thought_chunk", { content: text("****\nHm.") }),
      call({ kind: "execute", status: "completed", title: "Shell", content: [] }),
      user("[Function Response: run_shell_command]"),
      say("Ran."),
      { id: 1, result: {} },
    ],
    { handshake: false },
  );
  expect(turns).toMatchObject([
    { items: [{ text: "Run it" }, { text: "Hm." }, { kind: "tool", name: "Shell" }, { text: "Ran." }] },
  ]);
});

test("a capture of the agent's side alone still has its turn", () => {
  const player = play([{ id: 2, result: { sessionId: "s" } }, say("A"), done(3)], { handshake: false });
  expect(outline(player)).toEqual([["agent", "completed", "A"]]);
  expect(player.diagnostics).toEqual([]);
});

test("a prompt that another client wrote during a turn gets the next one", () => {
  expect(outline(play([prompt(1), prompt(2, "More."), say("A"), done(1), say("B"), done(2)]))).toEqual([
    ["user", "completed", "Go.", "A"],
    ["user", "completed", "More.", "B"],
  ]);
});
