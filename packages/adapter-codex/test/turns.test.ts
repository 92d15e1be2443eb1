import { describe, expect, test } from "vitest";
import { command, conversation, itemsOf, message, OPENED, prompt, ROOT, spawn, tokens, turnOf } from "./wire.ts";

describe("turns", () => {
  test("a stale ending never closes a newer turn", () => {
    const talk = conversation();
    const first = talk.prompt("t1");
    talk.agent(first.end());
    talk.prompt("t2");
    talk.agent(first.end("failed"), first.start);
    expect(talk.turns().map(({ status }) => status)).toEqual(["completed", "running"]);
  });

  test("a turn that nobody asked for is the agent's", () => {
    const talk = conversation();
    talk.agent(turnOf(ROOT, "goal").start);
    expect(talk.turns()).toMatchObject([{ origin: "agent" }]);
  });

  test.each([
    [{ message: '{"error":{"message":"Bad request"}}' }, "agent_error", "Bad request"],
    [{ message: "Log in", codexErrorInfo: "unauthorized" }, "auth_required", "Log in"],
    [
      { message: "Spent", codexErrorInfo: "usageLimitExceeded", additionalDetails: "Wait" },
      "rate_limited",
      "Spent: Wait",
    ],
    [{ message: "No", codexErrorInfo: { httpConnectionFailed: { httpStatusCode: 429 } } }, "rate_limited", "No"],
  ])("%j fails the turn, and is told once", (error, code, words) => {
    const talk = conversation();
    const turn = talk.prompt();
    talk.agent(turn.note("error", { error, willRetry: false }), turn.end("failed", error));
    expect(talk.turns()).toMatchObject([{ status: "failed", error: { code, message: words } }]);
    expect(talk.items()).toEqual([]);
  });

  test("warnings, retries and reroutes are notices, and an early one joins the first turn", () => {
    const talk = conversation();
    talk.agent({ method: "configWarning", params: { summary: "Odd key", details: "Line 3" } });
    const turn = talk.prompt();
    talk.agent(turn.note("error", { error: { message: "Reconnecting" }, willRetry: true }));
    talk.agent(turn.note("model/rerouted", { fromModel: "a", toModel: "b" }), turn.end());

    expect(talk.items().map(({ code, text }) => [code, text])).toEqual([
      ["configWarning", "Odd key\nLine 3"],
      ["retry", "Reconnecting"],
      ["model_rerouted", "b answers instead of a"],
    ]);
    expect(talk.turns()).toMatchObject([{ status: "completed", model: "b" }]);
  });
});

describe("usage", () => {
  test("a turn's usage is the change in the total, with cached tokens counted once", () => {
    const talk = conversation();
    const first = talk.prompt("t1");
    talk.agent(first.usage(tokens(100, 10)), first.usage(tokens(250, 30, 90), tokens(150, 20, 90)), first.end());
    const second = talk.prompt("t2");
    const repeat = second.usage(tokens(250, 30, 90), tokens(150, 20, 90));
    talk.agent(repeat, second.usage(tokens(450, 35, 230), tokens(200, 5, 140)), second.end());

    expect(talk.turns().map(({ usage }) => usage)).toEqual([
      { inputTokens: 250, outputTokens: 30, cacheReadTokens: 90 },
      { inputTokens: 200, outputTokens: 5, cacheReadTokens: 140 },
    ]);
    expect(talk.state.info.context).toEqual({ used: 205 });
  });

  test("the total that a resumed thread brings along is nobody's spending", () => {
    const talk = conversation("thread/resume");
    const turn = talk.prompt();
    talk.agent(turn.usage(tokens(900, 90), tokens(500, 50)), turn.started(message("m", "")));
    talk.agent(turn.usage(tokens(1000, 97), tokens(100, 7)));
    expect(talk.turns()[0].usage).toMatchObject({ inputTokens: 100, outputTokens: 7 });
  });

  test("a turn that reports zeros has no usage", () => {
    const talk = conversation();
    const turn = talk.prompt();
    talk.agent(turn.usage(tokens(0, 0)), turn.end("interrupted"));
    expect(talk.turns()[0].usage).toBeUndefined();
  });

  test("a rate limit stays until it is named again", () => {
    const talk = conversation();
    const limits = (rateLimits) => ({ method: "account/rateLimits/updated", params: { rateLimits } });
    talk.agent(limits({ primary: { usedPercent: 5, resetsAt: 100 }, secondary: { usedPercent: 1 } }));
    talk.agent(limits({ primary: null, secondary: { usedPercent: 2 } }), limits({ primary: null, secondary: null }));
    expect(talk.state.info.rateLimits).toEqual([
      { name: "codex/primary", usedPercent: 5, resetsAt: 100_000 },
      { name: "codex/secondary", usedPercent: 2 },
    ]);
  });
});

describe("subagents", () => {
  const child = turnOf("child", "c1");
  const threadOf = (talk) => talk.state.thread(talk.items("subagent")[0].threadId);

  test("a child's text, usage and end are its own, even with the parent's item ids", () => {
    const talk = conversation();
    const turn = talk.prompt();
    const say = (who, words) => who.delta("agentMessage/delta", "m", words);
    talk.agent(turn.completed({ ...spawn("s", ["child"]), model: "small" }), child.start);
    talk.agent(say(turn, "Par"), say(child, "Chi"), say(turn, "ent"), child.completed(message("m", "Child")));
    talk.agent(child.usage(tokens(7, 3)), child.end());

    expect(talk.items()).toMatchObject([
      { description: "Look", status: "completed", summary: "Child" },
      { text: "Parent" },
    ]);
    expect(talk.turns()[0].status).toBe("running");
    expect(talk.turns()[0].usage).toBeUndefined();
    expect(threadOf(talk).turns).toMatchObject([{ model: "small", usage: { inputTokens: 7 } }]);
  });

  test("what a child says before its spawn names it is kept, around a malformed message too", () => {
    const talk = conversation();
    const turn = talk.prompt();
    talk.agent(turn.started(spawn("s", [], "inProgress")), child.start, child.completed({ id: 5 }));
    talk.agent(child.completed(message("m", "Quick")), child.end(), turn.completed(spawn("s", ["child"])));

    expect(talk.items()).toMatchObject([{ status: "completed", summary: "Quick" }]);
    expect(talk.faults()).toEqual(["malformed_message"]);
  });

  test("one call can start several children, or none", () => {
    const talk = conversation();
    const turn = talk.prompt();
    talk.agent(turn.completed(spawn("two", ["a", "b"])), turn.completed(spawn("none", [], "failed")));
    expect(talk.items().map(({ status }) => status)).toEqual(["running", "running", "failed"]);
  });

  test("a child that never gets a turn ends as its parent saw it", () => {
    const talk = conversation();
    const turn = talk.prompt();
    const agentsStates = { child: { status: "errored", message: "No such model" } };
    talk.agent(turn.completed(spawn("s", ["child"])));
    talk.agent(turn.completed({ ...spawn("w", ["child"]), tool: "wait", prompt: null, agentsStates }), turn.end());

    expect(talk.items("subagent")).toMatchObject([{ status: "failed", error: "No such model" }]);
    expect(talk.state.snapshot().idle).toBe(true);
  });

  test("a thread that no item names is not kept without bound", () => {
    const talk = conversation();
    const turn = talk.prompt();
    const stranger = turnOf("stranger", "x").delta("agentMessage/delta", "m", "x");
    for (let i = 0; i <= 10_000; i++) talk.agent(stranger);
    talk.agent(turn.end());

    expect(talk.faults()).toEqual(["limit_exceeded"]);
    expect(talk.state.snapshot().threads).toHaveLength(1);
  });

  test("a history keeps its other items when one is malformed, and a child without turns has its report", () => {
    const agentsStates = { child: { status: "completed", message: "Seen" } };
    const wait = { ...spawn("w", ["child"]), tool: "wait", agentsStates };
    const broken = [message("bad", 5), spawn("worse", "child")];
    const items = [prompt("u", "Before"), ...broken, spawn("s", ["child"]), wait, message("m", "After")];
    const turns = [{ id: "old", status: "completed", items }];
    const talk = conversation("thread/resume", { ...OPENED, thread: { id: ROOT, turns } });

    expect(talk.items()).toMatchObject([{ status: "completed", summary: "Seen" }, { name: "wait" }, { text: "After" }]);
    expect(itemsOf(threadOf(talk))).toEqual([]);
    expect(talk.faults()).toEqual(["malformed_message", "malformed_message"]);
    expect(talk.state.snapshot().status).toBe("open");
  });
});

test.each([
  ["contextWindowExceeded", { kind: "context_full" }],
  ["serverOverloaded", { kind: "overloaded" }],
  ["cyberPolicy", { kind: "refusal" }],
  ["tooManyDenials", { kind: "tooManyDenials" }],
  [{ responseStreamDisconnected: { httpStatusCode: null } }, { kind: "network" }],
  [{ httpConnectionFailed: { httpStatusCode: 500 } }, { kind: "server_error", status: 500 }],
])("the error %j keeps its kind and its name", (codexErrorInfo, error) => {
  const talk = conversation();
  talk.agent(talk.prompt().end("failed", { message: "No", codexErrorInfo }));
  const stopReason = typeof codexErrorInfo === "string" ? codexErrorInfo : Object.keys(codexErrorInfo)[0];
  expect(talk.turns()).toMatchObject([{ error, stopReason }]);
});

test("a command that the sandbox stopped has failed, and one that Codex killed is interrupted", () => {
  const talk = conversation();
  const turn = talk.prompt();
  const ended = (id) => turn.completed(command(id, { status: "failed", exitCode: -1, durationMs: 12 }));
  talk.agent(turn.started(command("a")), ended("a"), turn.started(command("b")), turn.end(), ended("b"));
  expect(talk.items().map(({ status }) => status)).toEqual(["failed", "interrupted"]);
});

test("single model calls count as they come, a compaction's too, and the total adds nothing to them", () => {
  const talk = conversation();
  const turn = talk.prompt();
  const call = (responseId, usage) => turn.note("rawResponse/completed", { responseId, usage });
  talk.agent(call("r1", tokens(100, 10)));
  expect(talk.turns()[0].usage).toMatchObject({ inputTokens: 100 });
  talk.agent(turn.usage(tokens(100, 10)), call("r2", tokens(500, 50)), turn.usage(tokens(100, 10), tokens(0, 0)));
  talk.agent(turn.note("model/rerouted", { fromModel: "gpt-5.5", toModel: "other" }), call("r3", tokens(7, 1)));
  const usageByModel = { "gpt-5.5": { inputTokens: 600 }, other: { inputTokens: 7 } };
  expect(talk.turns()).toMatchObject([{ usage: { inputTokens: 607, outputTokens: 61 }, usageByModel }]);
});
