import { describe, expect, test } from "vitest";
import { done, host, patch, play, prompt, say, shell, update } from "./frames.ts";

const NOTICE = "Command did not complete within its 1s timeout and was moved to the background (ID: b1). More words.";
const launch = shell("make", { content: [{ type: "terminal", terminalId: "c" }] });
const cost = (kind) =>
  update("usage_update", { used: 1, cost: { amount: 1, currency: "USD" }, _meta: { "_claude/origin": { kind } } });

describe("version 1: a command that goes to the background", () => {
  const first = [
    prompt(1),
    launch,
    patch({ _meta: { claudeCode: { toolResponse: { stdout: "begun", backgroundTaskId: "b1" } } } }),
    patch({ _meta: { terminal_output: { data: `begun\n${NOTICE}` } } }),
    patch({ status: "completed" }),
    cost("human"),
    done(1),
  ];
  const exit = patch({ _meta: { terminal_exit: { exit_code: null } } });

  test("keeps its output without the notice, and runs until its terminal exits", () => {
    expect(play(first)).toMatchObject({
      idle: false,
      items: [{ status: "running", background: true, output: "begun" }],
    });
    expect(play([...first, exit]).items).toMatchObject([{ status: "completed", exitCode: null, output: "begun" }]);
  });

  test("wakes the agent for a turn of its own, and the session is not idle in between", () => {
    expect(play([...first, exit]).idle).toBe(false);
    expect(play([...first, exit, say("It is over."), cost("task-notification")])).toMatchObject({
      idle: true,
      turns: [{}, { origin: "agent", status: "completed", items: [{ text: "It is over." }] }],
    });
  });

  test("with no terminal to tell of its end, it is untracked, and still wakes the agent", () => {
    const plain = [prompt(1), shell("make"), patch({ status: "completed", rawOutput: NOTICE }), cost("human"), done(1)];
    expect(play(plain)).toMatchObject({ idle: true, items: [{ status: "running", untracked: true, output: "" }] });
    expect(play([...plain, say("Over."), cost("task-notification")]).turns[1]).toMatchObject({ origin: "agent" });
  });

  test("a straggler with no such cause opens no turn", () => {
    expect(play([...first, say("Late.")]).turns).toHaveLength(1);
  });
});

describe("version 2: a background command's log", () => {
  const base64 = (words) => Buffer.from(words).toString("base64");
  const snapshot = (words) => update("terminal_update", { terminalId: "c", output: { data: base64(words) } });
  const chunk = (words) => update("terminal_output_chunk", { terminalId: "c", data: base64(words) });
  const stop = host({ id: 9, method: "terminal/cancel", params: { sessionId: "s", terminalId: "c" } });

  test.each([
    [[chunk("b\n\n[exited with code 0]\n")], { output: "a\nb\n", exitCode: 0, status: "completed" }],
    [[chunk("\n[exited with code 6]\n")], { output: "a\n", exitCode: 6, status: "failed" }],
    [[chunk("\n[exited with code unknown]\n")], { output: "a\n", exitCode: null, status: "completed" }],
    [[chunk("\n[killed]\n")], { output: "a\n", exitCode: null, status: "interrupted" }],
    [[chunk("\n[killed]\n"), chunk("b")], { output: "a\n\n[killed]\nb", status: "completed" }],
    [[], { output: "a\n", exitCode: null, status: "completed" }],
    [[stop], { output: "a\n", exitCode: null, status: "interrupted" }],
  ])("case %#: ends as its last line says", (ending, expected) => {
    const messages = [
      prompt(1),
      { id: 1, result: {} },
      launch,
      snapshot(`a\n${NOTICE}`),
      patch({ status: "completed" }),
      update("state_update", { state: "idle", stopReason: "end_turn", background: [{ terminalId: "c" }] }),
      snapshot("a\n"),
      ...ending,
      update("terminal_update", { terminalId: "c", exitStatus: {} }),
    ];
    expect(play(messages, { version: 2 }).items).toMatchObject([{ background: true, ...expected }]);
  });

  test("a background subagent's end leaves the agent's turn due", () => {
    const messages = [
      prompt(1),
      { id: 1, result: {} },
      update("subagent_update", { sessionId: "k", state: { state: "running" } }),
      cost("human"),
      update("state_update", { state: "idle", stopReason: "end_turn", background: [{ sessionId: "k" }] }),
      update("subagent_update", { sessionId: "k", state: { state: "idle", stopReason: "end_turn" } }),
    ];
    expect(play(messages, { version: 2 })).toMatchObject({ idle: false, items: [{ status: "completed" }] });
  });
});
