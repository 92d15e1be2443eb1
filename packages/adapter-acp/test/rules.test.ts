/** The rules that hold for an agent that no extension knows. */
import { describe, expect, test } from "vitest";
import { block, call, command, host, patch, play, prompt, say, shell, turn, update } from "./frames.ts";

const completed = (rawOutput, id?) => patch({ status: "completed", rawOutput }, id);

describe("a call's kind is decided when it is known", () => {
  const late = (id) => patch({ kind: "execute", rawInput: { command: id } }, id);

  test.each([
    [{ kind: "execute", rawInput: { command: "ls" } }, "command"],
    [{ kind: "edit", locations: [{ path: "/p/a" }] }, "fileChange"],
    [{ rawInput: { prompt: "Look.", agent_type: "scout" } }, "subagent"],
    [{ kind: "read" }, "tool"],
    [{}, "tool"],
  ])("%j", (fields, kind) => {
    const { items } = turn([call({ title: "step" }), patch({ status: "in_progress" }), patch(fields), completed({})]);
    expect(items).toMatchObject([{ kind, status: "completed" }]);
  });

  test("it keeps its place among the items", () => {
    const waiting = ["a", "b", "c"].map((id) => call({ title: "step" }, id));
    const { turns } = turn([...waiting, say("Meanwhile"), late("c"), late("a"), late("b")]);
    expect(turns[0].items.map((item) => item.command ?? item.text)).toEqual(["Go.", "a", "b", "c", "Meanwhile"]);
  });

  test("a permission request decides it, and so does the turn's end", () => {
    const toolCall = { toolCallId: "a", kind: "execute", rawInput: { command: "ls" } };
    const options = [{ optionId: "yes", kind: "allow_once" }];
    const ask = { id: 0, method: "session/request_permission", params: { sessionId: "s", toolCall, options } };
    const asked = play([prompt(1), call({ title: "step" }, "a"), ask]);
    expect(asked.requests).toMatchObject([{ itemId: asked.items[0].id }]);
    expect(asked.items).toMatchObject([{ kind: "command", command: "ls" }]);
    expect(turn([call({ title: "step" })]).items).toMatchObject([
      { kind: "tool", name: "step", status: "interrupted" },
    ]);
  });
});

test.each([
  [{ commands: ["ls", { command: "wc", args: ["a b"] }] }, "ls\nwc 'a b'"],
  [{ command: "git", args: ["status"] }, "git status"],
  [{ CommandLine: "ls", Cwd: "/p" }, "ls"],
  [{ line: "ls", timeout: "5s" }, "ls"],
  [{ program: "ls", flags: "-l" }, '{"program":"ls","flags":"-l"}'],
  ["ls", "ls"],
])("an execute call with the input %j is a command", (rawInput, line) => {
  expect(command([call({ kind: "execute", title: "Run", rawInput })]).command).toBe(line);
});

test("what is said of a call that fails before it has a command is its error", () => {
  const refused = patch({ kind: "execute", status: "failed", content: [block("Denied by a rule.")] });
  expect(command([refused])).toMatchObject({ status: "failed", output: "", error: "Denied by a rule." });
});

test("a result of an unknown shape is kept as JSON", () => {
  expect(turn([call({ kind: "search" }), completed({ matches: 3 })]).items[0].output).toBe('{"matches":3}');
  expect(command([shell("ls"), completed({ lines: ["a"] })]).output).toBe('{"lines":["a"]}');
  expect(command([shell("true"), completed({ exitCode: 0, cwd: "/p", durationMs: 4 })]).output).toBe("");
  const shown = turn([call({ kind: "search", content: [block("Three")] }), completed({ matches: 3 })]);
  expect(shown.items[0].output).toBe("Three");
});

test("an exit code counts only at the call's end, and not beside a signal", () => {
  const early = patch({ status: "in_progress", rawOutput: { stdout: "a", exitCode: 0 } });
  expect(command([shell("x"), early])).toMatchObject({ status: "interrupted", exitCode: null });
  const killed = { status: "failed", exitCode: null, error: expect.stringContaining("SIGKILL") };
  expect(command([shell("x"), completed({ stdout: "", exitCode: 0, signal: "SIGKILL" })])).toMatchObject(killed);
  const exit = patch({ status: "failed", _meta: { terminal_exit: { exit_code: 0, signal: "SIGTERM" } } });
  expect(command([shell("x"), exit])).toMatchObject({ status: "failed", exitCode: null });
});

test("a call that is announced again after its end is the same call, unless the model has spoken since", () => {
  const run = [shell("ls"), completed({ stdout: "a", exitCode: 0 })];
  expect(turn([...run, ...run]).items).toMatchObject([{ status: "completed", output: "a" }]);
  expect(turn([...run, say("Once more."), ...run]).items).toHaveLength(3);
});

test.each([
  { success: false },
  { isError: true },
  { error: "No such file" },
  { status: "error" },
  [{ success: false }],
])("a completed call whose result is %j has failed", (result) => {
  expect(turn([call({ kind: "read" }), completed(result)]).items).toMatchObject([{ status: "failed" }]);
  expect(command([shell("x"), completed(result)]).status).toBe("failed");
});

test.each([
  ["done", true],
  [{ stdout: "done", exitCode: 0 }, undefined],
  [{ stdout: "done", success: true }, undefined],
])("with the result %j, resultUnknown is %j", (result, unknown) => {
  expect(command([shell("x"), completed(result)]).resultUnknown).toBe(unknown);
});

test("a patch in an input is a change of each file that it names", () => {
  const lines = ["Add File: a\n+new", "Update File: b\n*** Move to: c\n@@\n one\n-two\n+2", "Delete File: d"];
  const input = ["Begin Patch", ...lines, "End Patch"].map((line) => `*** ${line}\n`).join("");
  expect(turn([call({ kind: "other", rawInput: { input } })]).items[0].changes).toEqual([
    { path: "a", operation: "add", diff: expect.stringContaining("@@ -0,0 +1,1 @@\n+new\n") },
    { path: "b", operation: "move", movedTo: "c", diff: expect.stringContaining("\n one\n-two\n+2\n") },
    { path: "d", operation: "delete" },
  ]);
});

test.each([
  [{ kind: "read", locations: [{ path: "/p/a" }] }, { reads: ["/p/a"] }],
  [{ kind: "fetch", rawInput: { url: "http://localhost/a" } }, { fetches: ["http://localhost/a"] }],
  [{ kind: "fetch", rawInput: { query: "ferries" } }, { fetches: [] }],
])("%j says what it reads or fetches", (fields, expected) => {
  expect(turn([call(fields)]).items).toMatchObject([expected]);
});

test.each(["app_move", "app-move", "app__move", "mcp_app_move", "mcp__app__move"])("%s is a server's tool", (title) => {
  const opened = host({ id: "m", method: "session/new", params: { mcpServers: [{ name: "app" }] } });
  const rawInput = { command: title, prompt: "Go", agent_type: "x" };
  const { items } = play([opened, prompt(1), call({ kind: "other", title, rawInput })]);
  expect(items).toMatchObject([{ kind: "tool", name: "move", server: "app" }]);
});

test("a tool's result that comes in chunks is sent as deltas", () => {
  const chunks = ["A", "B", "C"].map((each) =>
    update("tool_call_content_chunk", { toolCallId: "c", content: block(each) }),
  );
  const { events } = turn([patch({ kind: "fetch" }), ...chunks], { version: 2 });
  expect(events.filter(({ type }) => type === "item.delta").map(({ text }) => text)).toEqual(["\nB", "\nC"]);
});

test("a provider's error is given in words, with its kind", () => {
  const inner = JSON.stringify({ error: { code: 503, message: "The model is overloaded.", status: "UNAVAILABLE" } });
  const message = JSON.stringify({ error: { message: inner } });
  const { turns } = play([prompt(1), { id: 1, error: { code: 503, message } }]);
  expect(turns[0].error).toEqual({
    code: "agent_error",
    message: "The model is overloaded.",
    kind: "overloaded",
    status: 503,
  });
});
