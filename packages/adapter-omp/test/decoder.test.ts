import { describe, expect, test } from "vitest";
import { call, chunked, END, itemsOf, replayed, reply, result, started, user } from "./wire.ts";

const PAUSE = { type: "agent_end", isTerminal: false };
const START = { type: "agent_start" };
const statuses = (wire) => wire.turns().map(({ origin, status }) => `${origin} ${status}`);

describe("turns", () => {
  test("a retry or a reminder carries a turn over an agent_end that is not terminal", () => {
    const retry = { type: "auto_retry_start", attempt: 1, maxAttempts: 3, errorMessage: "503" };
    const wire = started().out(reply([], { stopReason: "error" }), retry, PAUSE, START, reply("Half."));
    expect(statuses(wire.out({ type: "todo_reminder" }, PAUSE))).toEqual(["user running"]);
    expect(statuses(wire.out(START, reply("Whole."), END))).toEqual(["user completed"]);
  });

  test("an abort during a retry's wait ends the turn, although no run ends", () => {
    const wire = started().out(reply([], { stopReason: "error" }), { type: "auto_retry_start" }, PAUSE);
    wire.in({ id: "a", type: "abort" }).out({ id: "a", type: "response", command: "abort", success: true });
    expect(statuses(wire)).toEqual(["user interrupted"]);
  });

  test("a prompt that races with a wake gets its own turn, after the agent's", () => {
    const wake = { role: "custom", customType: "async-result", content: "", details: { jobs: [] } };
    const wire = started().out(reply("One."), END).in({ id: "p2", type: "prompt", message: "Next." });
    wire.out(START, { type: "message_end", message: wake }, reply("Woken."));
    expect(wire.snapshot().queue).toHaveLength(1);
    wire.out(user("Next."), reply("Two."), END);
    expect(statuses(wire)).toEqual(["user completed", "agent completed", "user completed"]);
  });

  test("a leftover ending does not close the next prompt's turn", () => {
    const wire = started().out(reply("One."), END).in({ id: "p2", type: "prompt", message: "Next." });
    expect(statuses(wire.out(END, START, user("Next.")))).toEqual(["user completed", "user running"]);
  });

  test("a local command ends its turn on a prompt_result too, and as a steer it ends none", () => {
    const wire = started().in({ id: "s", type: "prompt", message: "/jobs", streamingBehavior: "steer" });
    wire.out({ id: "s", type: "response", command: "prompt", success: true, data: { agentInvoked: false } });
    expect(statuses(wire)).toEqual(["user running"]);
    wire.out(reply("One."), END).in({ id: "p2", type: "prompt", message: "/hello" });
    wire.out({ id: "p2", type: "response", command: "prompt", success: true });
    wire.out({ id: "p2", type: "prompt_result", agentInvoked: false });
    expect(statuses(wire)).toEqual(["user completed", "user completed"]);
    expect(wire.snapshot().idle).toBe(true);
  });

  test("the session is not idle between a background child's end and the turn that it starts", () => {
    const events = [];
    replayed("omp", "subagent-background", (event) => events.push(event));
    expect(events.filter(({ type }) => type === "session.activity").map(({ idle }) => idle)).toEqual([false, true]);
  });

  test("a branch that another host asked for is found by its prompt", () => {
    const wire = started().out(reply("One."), END).in({ id: "p2", type: "prompt", message: "Next." });
    wire.out(START, user("Next."), reply("Two."), END).in({ id: "b", type: "branch", entryId: "e2" });
    wire.out({
      id: "b",
      type: "response",
      command: "branch",
      success: true,
      data: { text: "Next.", cancelled: false },
    });
    expect(wire.items("assistant")).toMatchObject([{ text: "One." }]);
  });
});

describe("usage", () => {
  test("input includes cached tokens, and zeros mean unknown", () => {
    const usage = { input: 10, output: 5, cacheRead: 100, cacheWrite: 20, cost: { total: 0.5 } };
    const known = started().out(reply("One.", { usage }), reply("Two.", { usage }), END);
    expect(known.turns()[0].usage).toEqual({
      inputTokens: 260,
      outputTokens: 10,
      cacheReadTokens: 200,
      cacheWriteTokens: 40,
      costUsd: 1,
    });
    expect(known.snapshot().info).toMatchObject({ costUsd: 1, context: { used: 135 } });
    const unknown = started().out(reply([], { usage: { input: 0, output: 0 }, stopReason: "aborted" }), END);
    expect(unknown.turns()[0].usage).toBeUndefined();
  });

  test("a turn's is its own, and the session's cost has its children's", () => {
    const { threads, info } = replayed("omp", "subagent-foreground");
    expect(threads.map(({ turns }) => turns[0].usage.outputTokens)).toEqual([24, 24, 24]);
    expect(info.costUsd).toBeCloseTo(6 * 0.000144);
  });
});

describe("items", () => {
  test("a call id that the provider uses again makes a new item", () => {
    const wire = started("pi");
    for (const word of ["one", "two"])
      wire.out(call("__proto__", "bash", { command: word }), result("__proto__", word));
    expect(wire.items("command").map(({ output }) => output)).toEqual(["one", "two"]);
  });

  test("blocks of two kinds under one index, as after a lost frame, are both kept", () => {
    const delta = (type) => ({ type: "message_update", assistantMessageEvent: { type, contentIndex: 0, delta: type } });
    const wire = started().out(delta("thinking_delta"), delta("text_delta"), call("c", "bash", { command: "ls" })[1]);
    expect(wire.turns()[0].items.map(({ kind }) => kind)).toEqual(["user", "reasoning", "assistant", "command"]);
    expect(wire.snapshot().diagnostics).toEqual([]);
  });

  test("edits have unified diffs, from texts, a patch or the numbered drawing", () => {
    const hunk = "@@ -1,3 +1,3 @@\n # Demo\n \n-hello world\n+hello there\n";
    for (const [agent, name] of [
      ["omp", "edit-approval"],
      ["pi", "edit"],
    ]) {
      expect(itemsOf(replayed(agent, name), "fileChange")[0].changes[0].diff).toContain(hunk);
    }
    const diff = " 1|a\n-2|b\n+2|c\n+3|d\n\n 9|x\n-10|y";
    const wire = started().out(
      call("c", "edit", { input: "[big.txt#00AB]\n" }),
      result("c", "", { diff }, false, "edit"),
    );
    expect(wire.items("fileChange")[0].changes[0].diff).toBe(
      "--- big.txt\n+++ big.txt\n@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d\n@@ -9,2 +10,1 @@\n x\n-y\n",
    );
  });

  test("a move, a delete and a to-do list", () => {
    const snapshot = replayed("omp", "plan-move-delete");
    expect(itemsOf(snapshot, "fileChange").flatMap(({ changes }) => changes)).toMatchObject([
      { operation: "move", path: "/home/user/project/a.txt", movedTo: "/home/user/project/c.txt" },
      { operation: "delete", path: "/home/user/project/b.txt" },
    ]);
    expect(itemsOf(snapshot, "plan").map(({ steps }) => steps.map(({ status }) => status))).toEqual([
      ["running", "pending"],
      ["completed", "completed"],
    ]);
  });

  test("a write to one of OMP's URLs changes no file", () => {
    const wire = started().out(call("c", "write", { path: "xd://debug", content: "{}" }));
    expect(wire.turns()[0].items.at(-1)).toMatchObject({ kind: "tool", name: "write" });
  });

  test("compactions say what set them off", () => {
    expect(itemsOf(replayed("omp", "compaction"), "compaction")).toMatchObject([
      { trigger: "manual", tokensBefore: 132, status: "completed" },
      { trigger: "auto", tokensBefore: 195012, status: "completed" },
    ]);
  });

  test("a child that gives up has failed, and a report is not left quoted as JSON", () => {
    expect(itemsOf(replayed("omp", "subagent-nested"), "subagent")[1]).toMatchObject({
      status: "failed",
      error: "app.conf is missing",
    });
    expect(itemsOf(replayed("omp", "subagent-foreground"), "subagent")[0].summary).toBe("Found README.md.");
  });

  test("a child that no task call launched still gets a thread", () => {
    const lifecycle = (status) => ({ type: "subagent_lifecycle", payload: { id: "Scout", status } });
    const events = reply("Looked.").map((event) => ({ type: "subagent_event", payload: { id: "Scout", event } }));
    const { threads } = started().out(lifecycle("started"), events, lifecycle("completed")).snapshot();
    expect(threads[1].turns).toMatchObject([{ status: "completed", items: [{ text: "Looked." }] }]);
  });
});

describe("requests", () => {
  const dialog = (id, fields) => ({ type: "extension_ui_request", id, method: "select", ...fields });

  test("an approval finds its call by the command, whatever their order", () => {
    const calls = ["a", "b"].map((id) => ({ type: "toolCall", id, name: "bash", arguments: { command: `rm ${id}` } }));
    const wire = started().out(reply(calls));
    wire.out(dialog("d", { title: "Allow tool: bash\nCommand: rm b", options: ["Approve", "Deny"] }));
    expect(wire.snapshot().requests).toMatchObject([
      { kind: "approval", title: "rm b", itemId: wire.items("command")[1].id },
    ]);
  });

  test("the dialogs through which one answer goes are one question", () => {
    const events = [];
    replayed("omp", "question-kinds", (event) => events.push(event));
    const asked = events.filter(({ type }) => type === "request.opened").map(({ request }) => request.questions[0].id);
    expect(asked).toEqual(["colour", "shade", "colours", "tints", "hue", "other"]);
  });

  test("one that the agent withdraws, or stops waiting for, is closed", () => {
    const wire = started().out(
      dialog("d1", { title: "?", options: ["x"] }),
      dialog("d2", { method: "input", title: "?", timeout: 50 }),
    );
    expect(wire.out(dialog("d3", { method: "cancel", targetId: "d1" })).snapshot().requests).toHaveLength(1);
    wire.now = 60;
    expect(wire.out({ type: "turn_start" }).snapshot().requests).toEqual([]);
  });
});

describe("chunks", () => {
  const text = "héllo 世界 🎉 ".repeat(20);
  const message = reply(text)[1];
  const codes = (wire) => wire.snapshot().diagnostics.map(({ code }) => code);

  test.each([1, 2, 7, 64])("of %i bytes are joined before they are decoded", (size) => {
    expect(started().out(chunked(message, size)).items("assistant")).toMatchObject([{ text }]);
  });

  test.each([
    ["missing", (chunks) => chunks.toSpliced(1, 1)],
    ["repeated", (chunks) => chunks.toSpliced(1, 0, chunks[0])],
    ["unfinished", (chunks) => chunks.slice(0, -1)],
    ["not base64", (chunks) => chunks.with(1, { ...chunks[1], data: "!" })],
    ["longer than announced", (chunks) => chunks.map((chunk) => ({ ...chunk, byteLength: 70 }))],
  ])("that are %s cost one frame and one diagnostic", (_, spoil) => {
    const wire = started().out(spoil(chunked(message, 64)), chunked(reply("Next.")[1], 64, "rpc-2"));
    expect(codes(wire)).toEqual(["protocol_error"]);
    expect(wire.items("assistant")).toMatchObject([{ text: "Next." }]);
  });

  test("past the limit in ready are refused at the first, and a turn that waits for them still ends", () => {
    const wire = started().out({ type: "ready", supportedProtocolVersions: [1, 2], maxReassembledFrameBytes: 100 });
    const chunks = chunked({ type: "agent_end", messages: [message] }, 64);
    expect(codes(wire.out(chunks[0]))).toEqual(["limit_exceeded"]);
    expect(codes(wire.out(chunks.slice(1)))).toEqual(["limit_exceeded"]);
    expect(statuses(wire)).toEqual(["user completed"]);
  });
});
