import { describe, expect, test } from "vitest";
import { converse, decoded, itemsOf, replayed, result, system, toolResult, toolUse } from "./helpers.ts";

function ran(name: string, input: object, content: unknown, fields = {}) {
  return itemsOf(decoded(toolUse("call", name, input), toolResult("call", content, fields)))[0];
}

describe("a shell command", () => {
  const FAILED = { is_error: true };
  const REJECTED = "The user doesn't want to proceed with this tool use.";
  const structured = (data) => ({ tool_use_result: { stdout: "", stderr: "", ...data } });
  const meta = (fields) => ({ ...FAILED, tool_result_meta: [{ id: "call", ...fields }] });
  const PREVIEW = "<persisted-output>\nToo large. Saved to: x\n\nPreview (first 2KB):\n1\n2\n...\n</persisted-output>";

  test.for([
    ["a success is 0", "ok", structured({ stdout: "ok" }), ["completed", 0, "ok"]],
    ["a failure has its code", "Exit code 3\nno", FAILED, ["failed", 3, "no"]],
    ["the prefix is read once", "Exit code 3\nExit code 4", FAILED, ["failed", 3, "Exit code 4"]],
    ["the prefix is output in a success", "Exit code 7", {}, ["completed", null, "Exit code 7"]],
    ["a tolerated failure has no code", "", structured({ returnCodeInterpretation: "No" }), ["completed", null, ""]],
    ["the placeholder is no output", "(Bash completed with no output)", {}, ["completed", null, ""]],
    ["a note for the model is no output", "Exit code 137\nx\nN", meta({ for_claude: ["\nN"] }), ["failed", 137, "x"]],
    ["a reset of the directory is no output", "a\nShell cwd was reset to /p", {}, ["completed", null, "a"]],
    ["a denial", "No.", meta({ permission_decision: { decision: "reject" } }), ["declined", null, ""]],
    ["a denial that has only its wording", REJECTED, FAILED, ["declined", null, ""]],
    [
      "an interrupt is worded as a denial",
      REJECTED,
      meta({ call_ended: "stopped_during_run" }),
      ["interrupted", null, ""],
    ],
    [
      "one that was stopped alone",
      "Exit code 137\na",
      meta({ call_ended: "task_stopped" }),
      ["interrupted", null, "a"],
    ],
    ["a tool that is not on offer", "No.", meta({ call_ended: "target_unavailable" }), ["failed", null, ""]],
    ["an unknown ending tells nothing", "Exit code 2", meta({ call_ended: "novel" }), ["failed", 2, ""]],
    ["one that never ran has no output", "Blocked by a hook", FAILED, ["failed", null, ""]],
    ["version 1 tells no code", "ls: no", { ...FAILED, version: "1.0.98" }, ["failed", null, "ls: no"]],
    ["version 1 has a word for silence", "Error", { ...FAILED, version: "1.0.98" }, ["failed", null, ""]],
  ])("%s", ([, content, fields, expected]) => {
    const { status, exitCode, output, truncated } = ran("Bash", { command: "x" }, content, fields);
    expect([status, exitCode, output]).toEqual(expected);
    expect(truncated).toBe(false);
  });

  test("Claude Code's own cuts are stated", () => {
    expect(ran("Bash", {}, PREVIEW)).toMatchObject({ output: "1\n2", truncated: true });
    expect(ran("Bash", {}, "Exit code 1\na\n... [9 characters truncated] ...\nz", FAILED).truncated).toBe(true);
  });

  test("one that is merely slow is no background work and no subagent", () => {
    const slow = itemsOf(replayed("shell-edge")).find(({ command }) => command?.includes("sleep 4"));
    expect(slow).toMatchObject({ kind: "command", background: false, output: "early\nlate", exitCode: 0 });
  });

  test("one in the background ends only once its output has been fetched", async () => {
    const { session, say, begin, requested, respond, written } = await converse();
    const task = { task_id: "b1", tool_use_id: "call" };
    await begin();
    say(
      toolUse("call", "Bash", { command: "make", run_in_background: true }),
      system("task_started", { ...task, task_type: "local_bash", is_backgrounded: true }),
      toolResult("call", "Command running in background with ID: b1", structured({ backgroundTaskId: "b1" })),
      result(),
    );
    respond(await requested("get_task_output"), { response: { output: "begun\n" } });
    expect(session.state.item("call")).toMatchObject({ status: "running", output: "begun\n", exitCode: null });

    say(
      system("task_updated", { task_id: "b1", patch: { status: "failed" } }),
      system("task_notification", { ...task, status: "failed", summary: '"make" failed with exit code 2' }),
    );
    expect(session.state.item("call").status).toBe("running");
    respond(written.at(-1), { response: { output: "begun\nbroken\n\n[exited with code 2]\n" } });
    expect(session.state.item("call")).toMatchObject({ status: "failed", output: "begun\nbroken\n", exitCode: 2 });
  });
});

describe("a file change", () => {
  test("it has the diff that was applied, or the one that was asked for", () => {
    const [created, edited, denied] = itemsOf(replayed("edit"), "fileChange");
    expect(created.changes).toMatchObject([{ operation: "add", diff: expect.stringContaining("+alpha\n+beta\n") }]);
    expect(edited.changes[0].diff).toContain("@@ -1,3 +1,3 @@\n alpha\n-beta\n+BETA\n gamma\n");
    expect(denied).toMatchObject({ status: "declined", changes: [{ diff: expect.stringContaining("@@ -0,0") }] });
  });

  test("a subagent's write tells a new file from an old one by its text", () => {
    const operationOf = (text) => ran("Write", { file_path: "/a", content: "x" }, text).changes[0].operation;
    expect(operationOf("File created successfully at: /a")).toBe("add");
    expect(operationOf("The file /a has been updated successfully.")).toBe("update");
  });
});

describe("a plan", () => {
  const statuses = (name) => itemsOf(replayed(name), "plan").map(({ steps }) => steps.map(({ status }) => status));

  test("each change of the task list has the whole list", () => {
    expect(statuses("plan")).toEqual([
      [],
      ["pending"],
      ["pending", "pending"],
      ["running", "pending"],
      ["completed", "pending"],
    ]);
    expect(statuses("todo").map(([first]) => first)).toEqual(["running", "completed"]);
  });

  test("leaving plan mode has the plan's text", () => {
    expect(itemsOf(replayed("plan"), "plan")[0].text).toBe("1. Read\n2. Fix\n");
  });
});

test("an MCP tool is named apart from its server", () => {
  const item = ran("mcp__my_shop__place__order", { query: "tea" }, [{ type: "text", text: "Ordered" }]);
  expect(item).toMatchObject({ server: "my_shop", name: "place__order", title: "tea", output: "Ordered" });
});

test("an MCP server can't word its error as a denial", () => {
  const words = "The user doesn't want to proceed with this tool use.";
  expect(ran("mcp__shop__order", {}, words, { is_error: true }).status).toBe("failed");
});

test("a stopped subagent's partial work is no success", () => {
  const stopped = { tool_result_meta: [{ id: "call", call_ended: "task_stopped" }] };
  expect(ran("Agent", {}, "Half of it.", stopped).status).toBe("interrupted");
});

test("a tool's error is without its tags", () => {
  const item = ran("Read", {}, "<tool_use_error>No such file.</tool_use_error>", { is_error: true });
  expect(item).toMatchObject({ status: "failed", error: "No such file." });
});
