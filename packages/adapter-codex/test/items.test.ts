import { describe, expect, test } from "vitest";
import { command, conversation, message, ROOT } from "./wire.ts";

function completed(item) {
  const talk = conversation();
  const turn = talk.prompt();
  talk.agent(turn.started({ id: "i", ...item }), turn.completed({ id: "i", ...item }), turn.end());
  expect(talk.faults()).toEqual([]);
  return talk.items();
}

const text = (words) => [{ type: "text", text: words }];
const mcp = { type: "mcpToolCall", server: "shop", tool: "order", arguments: { n: 1 } };

test.each([
  [
    { type: "agentMessage", text: "Hi", phase: "commentary" },
    { kind: "assistant", text: "Hi", extras: { phase: "commentary" } },
  ],
  [
    { type: "reasoning", summary: ["One", "Two"], content: ["raw"] },
    { kind: "reasoning", text: "One\n\nTwo" },
  ],
  [
    { type: "reasoning", summary: [], content: ["raw"] },
    { kind: "reasoning", text: "raw" },
  ],
  [
    { type: "plan", text: "# Go" },
    { kind: "plan", text: "# Go", steps: [] },
  ],
  [
    { ...mcp, status: "completed", result: { content: [...text("a"), { resource: { text: "b" } }] } },
    { kind: "tool", server: "shop", name: "order", input: { n: 1 }, output: "a\nb" },
  ],
  [{ ...mcp, status: "completed", result: { content: [], structuredContent: { n: 2 } } }, { output: '{"n":2}' }],
  [
    { ...mcp, status: "failed", error: { message: "Closed" } },
    { status: "failed", error: "Closed" },
  ],
  [
    { type: "dynamicToolCall", tool: "look", status: "completed", success: false, contentItems: text("no") },
    { name: "look", status: "failed", output: "no" },
  ],
  [
    { type: "functionCallOutput", name: "notify", output: "sent" },
    { name: "notify", output: "sent" },
  ],
  [
    { type: "webSearch", query: "gulls" },
    { name: "webSearch", title: "gulls", input: { query: "gulls" } },
  ],
  [
    { type: "imageView", path: "/a.png" },
    { name: "imageView", input: { path: "/a.png" } },
  ],
  [
    { type: "sleep", durationMs: 5 },
    { name: "sleep", input: { durationMs: 5 } },
  ],
  [
    { type: "imageGeneration", status: "completed", savedPath: "/b.png", result: "AAAA" },
    { name: "imageGeneration", output: "/b.png" },
  ],
  [
    { type: "exitedReviewMode", review: "Fine" },
    { kind: "notice", code: "exitedReviewMode", text: "Fine" },
  ],
  [
    { type: "hookPrompt", fragments: [{ text: "Lint first" }] },
    { kind: "notice", code: "hook", text: "Lint first" },
  ],
  [{ type: "contextCompaction" }, { kind: "compaction", trigger: "auto" }],
  [
    { type: "fileChange", status: "completed", changes: [{ path: "/a", kind: { type: "add" }, diff: "x\n" }] },
    { changes: [{ path: "/a", operation: "add", diff: "--- /a\n+++ /a\n@@ -0,0 +1,1 @@\n+x\n" }] },
  ],
])("an item: %j", (item, expected) => {
  expect(completed(item)).toMatchObject([{ status: "completed", ...expected }]);
});

test("an empty message and hidden reasoning show nothing", () => {
  expect(completed(message("i", ""))).toEqual([]);
  expect(completed({ type: "reasoning", summary: [], content: [] })).toEqual([]);
});

test("an unknown item, an unknown notification and a malformed one are each one diagnostic", () => {
  const talk = conversation();
  const turn = talk.prompt();
  const hologram = { type: "hologram", id: "h" };
  talk.agent(turn.started(hologram), turn.completed(hologram), turn.note("thread/dreamed"), turn.completed({ id: 1 }));
  talk.agent(turn.note("thread/realtime/sdp"), turn.completed(message("m", "Still here")), turn.end());

  expect(talk.faults()).toEqual(["unknown_message", "unknown_message", "malformed_message"]);
  expect(talk.turns()).toMatchObject([{ status: "completed", items: [{}, { text: "Still here" }] }]);
});

test("an item's id may repeat in another turn, and may be __proto__", () => {
  const talk = conversation();
  for (const id of ["__proto__", "constructor"]) {
    const turn = talk.prompt(id);
    talk.agent(turn.delta("agentMessage/delta", "__proto__", id), turn.end());
  }
  expect(talk.items().map((item) => item.text)).toEqual(["__proto__", "constructor"]);
});

test("reasoning streams one of its two texts, with a break between parts", () => {
  const talk = conversation();
  const turn = talk.prompt();
  const summary = (delta, summaryIndex) => turn.delta("reasoning/summaryTextDelta", "r", delta, { summaryIndex });
  const raw = turn.delta("reasoning/textDelta", "r", "raw", { contentIndex: 0 });
  talk.agent(turn.started({ type: "reasoning", id: "r" }), summary("On", 0), raw, summary("e", 0), summary("Two", 1));

  expect(talk.items()).toMatchObject([{ status: "running", text: "One\n\nTwo" }]);
});

test("a plan that is cut short keeps all that was streamed", () => {
  const talk = conversation();
  const turn = talk.prompt();
  talk.agent(turn.started({ type: "plan", id: "p", text: "" }));
  for (let i = 0; i < 100; i++) talk.agent(turn.delta("plan/delta", "p", "x"));
  talk.agent(turn.end("interrupted"));

  expect(talk.items()).toMatchObject([{ kind: "plan", text: "x".repeat(100) }]);
});

describe("commands", () => {
  const ran = (fields) => completed(command("i", { status: "completed", exitCode: 0, ...fields }))[0];

  test.each([
    ["/bin/bash -lc 'echo hello'", "echo hello"],
    ["/bin/zsh -c true", "true"],
    [`/bin/bash -lc "echo \\"a "'$b'"\\""`, 'echo "a $b"'],
    ["/opt/homebrew/bin/bash -lc 'a | b'", "a | b"],
    [`"C:\\\\Program Files\\\\PowerShell\\\\7\\\\pwsh.exe" -NoProfile -Command 'dir C:\\'`, "dir C:\\"],
    ["cmd.exe /c dir", "dir"],
  ])("%s is shown without its shell", (line, shown) => {
    expect(ran({ command: line }).command).toBe(shown);
  });

  test.each(["/tmp/bin/bash -lc ls", "./sh -c ls", "bash -lc ls; id", 'bash -lc "$(id)"', "bash -c ls x", "sh -c 'ls"])(
    "%s is shown whole, since a part would hide what runs",
    (line) => expect(ran({ command: line }).command).toBe(line),
  );

  test("delta a, completion ab and a late delta b give ab", () => {
    const talk = conversation();
    const turn = talk.prompt();
    const delta = (words) => turn.delta("commandExecution/outputDelta", "c", words);
    talk.agent(turn.started(command("c")), delta("a"));
    expect(talk.items()[0].output).toBe("a");
    talk.agent(turn.completed(command("c", { status: "completed", exitCode: 0, aggregatedOutput: "ab" })), delta("b"));
    expect(talk.items()).toMatchObject([{ status: "completed", output: "ab" }]);
  });

  test("output that begins like an echo of the command is kept", () => {
    expect(ran({ aggregatedOutput: "$ ls\n  a\n\n" }).output).toBe("$ ls\n  a\n\n");
  });

  test("no exit code is made up", () => {
    expect(ran({ exitCode: null })).toMatchObject({ status: "completed", exitCode: null });
    expect(ran({ exitCode: -1, status: "failed" })).toMatchObject({ status: "interrupted", exitCode: null });
    expect(ran({ exitCode: 2 })).toMatchObject({ status: "failed", exitCode: 2 });
  });

  test("Codex's own cut sets truncated, and a short text that looks like one doesn't", () => {
    const mark = "\n... 900 bytes omitted ...\n";
    expect(ran({ aggregatedOutput: `${"a".repeat(5000)}${mark}z` }).truncated).toBe(true);
    expect(ran({ aggregatedOutput: mark }).truncated).toBe(false);
  });

  test("a command that the person ran opens a turn of theirs", () => {
    const talk = conversation();
    talk.host({ id: 1, method: "thread/shellCommand", params: { threadId: ROOT, command: "ls" } });
    talk.agent({ method: "turn/started", params: { threadId: ROOT, turn: { id: "t", status: "inProgress" } } });
    expect(talk.turns()).toMatchObject([{ origin: "user" }]);
  });
});
