import { describe, expect, test } from "vitest";
import {
  block,
  CWD,
  call,
  cancel,
  command,
  done,
  echoing,
  host,
  patch,
  play,
  prompt,
  shell,
  text,
  turn,
  update,
} from "./frames.ts";

const completed = (fields) => patch({ status: "completed", ...fields });
const failed = (fields) => patch({ status: "failed", ...fields });
const stream = (data) => patch({ _meta: { terminal_output: { terminal_id: "t", data } } });
const exit = (exit_code) => ({ _meta: { terminal_exit: { terminal_id: "t", exit_code } } });
const timed = (output, details = {}) => ({ rawOutput: { content: [text(output)], details } });

describe("the echo", () => {
  test.each([
    ["as two blocks", [block("$ ls"), block("README.md")]],
    ["as one block", [block("$ lsREADME.md")]],
  ])("`$ ls` adjacent to `README.md` with a metadata-only result stores exactly `README.md`, %s", (_, content) => {
    const item = command([echoing("ls"), completed({ content, rawOutput: { details: { wallTimeMs: 12 } } })]);
    expect(item).toMatchObject({ output: "README.md", exitCode: null, seen: ["README.md"] });
  });

  test("a trimmed second copy of the output is dropped", () => {
    const content = [block("$ ls"), block("README.md\n"), block("README.md")];
    expect(command([echoing("ls"), completed({ content })]).output).toBe("README.md\n");
  });

  test.each([
    ["content with no evidence of an echo", [shell("cat log"), completed({ content: [block("$ cat log\nmore\n")] })]],
    [
      "a stream with no evidence of an echo",
      [shell("cat log"), stream("$ cat log"), stream("\nmore\n"), completed({})],
    ],
    ["content after a real echo", [echoing("cat log"), completed({ content: [block("$ cat log$ cat log\nmore\n")] })]],
    ["a stdout field", [echoing("cat log"), completed({ rawOutput: { stdout: "$ cat log\nmore\n" } })]],
  ])("real output that begins with `$ <command>` is kept whole: %s", (_, messages) => {
    expect(command(messages).output).toBe("$ cat log\nmore\n");
  });

  test("a final stdout is normalized once", () => {
    const stdout = "$ cat log\n$ cat log\n$ cat log\n";
    const end = completed({ content: [block(stdout)], rawOutput: { stdout } });
    const messages = [echoing("cat log"), patch({ content: [block(stdout)] }), end, end];
    expect(command(messages, { options: { stdoutEchoes: true } }).output).toBe("$ cat log\n$ cat log\n");

    const inner = "out\n\nWall time: 1.00 seconds";
    const footed = completed(timed(`${inner}\n\nWall time: 2.00 seconds`, { wallTimeMs: 2000 }));
    expect(command([echoing("x"), footed, footed]).output).toBe(inner);
    expect(command([shell("x"), failed({ rawOutput: "Exit code 3\nExit code 3\nout" })]).output).toBe(
      "Exit code 3\nout",
    );
    expect(command([shell("x"), completed({ content: [block("````\n```\nout\n```\n````")] })]).output).toBe(
      "```\nout\n```",
    );
  });

  test("the first content is evidence of an echo, whenever it comes", () => {
    const views = [patch({ content: [block("$ ls")] }), completed({ content: [block("$ lsREADME.md")] })];
    expect(command([shell("ls"), ...views]).seen).toEqual(["README.md"]);
  });

  test("an echo that the agent cut short is not output", () => {
    const start = shell("echo a long line", { title: "$ echo a lo…", content: [block("$ echo a lo…")] });
    expect(command([start, completed({ content: [block("$ echo a lo…"), block("out")] })]).seen).toEqual(["out"]);
  });

  test("a call with no input has its command in the title", () => {
    const messages = [call({ kind: "execute", title: "$ ls" }), completed({ content: [block("$ ls\na\n")] })];
    expect(command(messages)).toMatchObject({ command: "ls", output: "a\n" });
  });
});

describe("a final result", () => {
  test.each([
    ["a string", "a\n", { output: "a\n", exitCode: null }],
    ["blocks", [text("a\n")], { output: "a\n" }],
    [
      "stdout and stderr",
      { stdout: "a\n", stderr: "b\n", exit_code: 0 },
      { output: "a\n", stderr: "b\n", exitCode: 0 },
    ],
    ["an empty stdout", { stdout: "" }, { output: "" }],
    ["output", { output: "a\n" }, { output: "a\n" }],
    ["formatted_output", { formatted_output: "a\n", exit_code: 4 }, { output: "a\n", exitCode: 4, status: "failed" }],
    ["exitCode on a call that says completed", { stdout: "", exitCode: 1 }, { exitCode: 1, status: "failed" }],
    ["metadata.exit", { output: "a", metadata: { exit: 2 } }, { output: "a", exitCode: 2 }],
    [
      "a spelled status",
      { items: [{ Json: { exit_status: "exit status: 7", stdout: "a" } }] },
      { output: "a", exitCode: 7 },
    ],
    ["a status line", { content: "a\n<exited with exit code 5>" }, { output: "a", exitCode: 5 }],
    [
      "tags",
      "<return-code>1</return-code>\n<output>a</output>b\n</output>\n<stderr>c\n</stderr>",
      { output: "a</output>b\n", stderr: "c\n", exitCode: 1 },
    ],
    [
      "tags on lines of their own",
      { output: "The results:\n<return-code>\n0\n</return-code>\n<output>\na\n\n</output>" },
      { output: "a\n", exitCode: 0 },
    ],
    [
      "a tag within other text",
      { output: "<form><output>1</output></form>" },
      { output: "<form><output>1</output></form>" },
    ],
    ["metadata alone", { durationMs: 5, pid: 7 }, { output: "live", exitCode: null }],
    ["a return code alone", { output: "<return-code>3</return-code>" }, { output: "live", exitCode: 3 }],
    ["stderr alone", { stderr: "b" }, { output: "live", stderr: "b" }],
    ["a code that is no integer", { exit_code: 1.5 }, { output: "live", exitCode: null }],
  ])("with %s", (_, rawOutput, expected) => {
    expect(command([shell("x"), stream("live"), completed({ rawOutput })])).toMatchObject(expected);
  });

  test("a late delta does not add to it", () => {
    expect(command([shell("x"), stream("a"), completed({ rawOutput: { stdout: "ab" } }), stream("b")]).output).toBe(
      "ab",
    );
  });

  test("a failure with no code has none", () => {
    expect(command([shell("x"), failed({ content: [block("oops")] })])).toMatchObject({
      exitCode: null,
      status: "failed",
    });
  });

  test("an error is not output", () => {
    const end = failed({ content: [block("Bad timeout")], rawOutput: { error: "Bad timeout" } });
    expect(command([shell("x"), end])).toMatchObject({ output: "", error: "Bad timeout" });
  });
});

describe("wrappers", () => {
  test("`Exit code N` in a terminal is never shown on a failure, and is output on a success", () => {
    expect(command([shell("x"), stream("Exit code 3\nout"), failed(exit(3))]).seen).toEqual(["out"]);
    expect(command([shell("x"), stream("Exit code 3\nout"), completed(exit(0))]).output).toBe("Exit code 3\nout");
    expect(command([shell("x"), stream("Exit code 3\nout"), failed(exit(1))]).output).toBe("Exit code 3\nout");
    expect(command([shell("x"), stream("Exit code 3\n"), stream("out"), failed(exit(3))]).output).toBe(
      "Exit code 3\nout",
    );
  });

  test("a piece that was held back comes out when the turn ends without the call's end", () => {
    const { items } = play([prompt(1), shell("x"), stream("Exit code 3\n"), cancel, done(1, "cancelled")]);
    expect(items).toMatchObject([{ output: "Exit code 3\n", status: "interrupted" }]);
  });

  test("a tolerated failure has no exit code", () => {
    const response = (more) => patch({ _meta: { claudeCode: { toolResponse: { stdout: "", stderr: "", ...more } } } });
    const end = completed({ rawOutput: "No matches found" });
    expect(command([shell("x"), response({ returnCodeInterpretation: "No matches found" }), end])).toMatchObject({
      output: "",
      exitCode: null,
    });
    expect(command([shell("x"), response({}), end]).exitCode).toBe(0);
  });

  test("a note of a cut sets `truncated`", () => {
    const data = "head\n[Output truncated (99999 bytes total): full output saved to /tmp/out.txt]";
    expect(command([shell("x"), stream(data), completed(exit(0))])).toMatchObject({ seen: ["head"], truncated: true });
  });

  test("`(no output)` is output only if the command was seen to print it", () => {
    const end = completed({ rawOutput: { output: "(no output)", metadata: { output: "(no output)", exit: 0 } } });
    expect(command([shell("x"), end]).output).toBe("");
    expect(command([shell("x"), patch({ content: [block("(no output)")] }), end]).output).toBe("(no output)");
  });

  test("a silent command that timed out has a note and no output", () => {
    const output = "(no output)\n\n<shell_metadata>\nterminated after 5 ms\n</shell_metadata>";
    const end = completed({ rawOutput: { output, metadata: { output, exit: null } } });
    expect(command([shell("x"), end])).toMatchObject({ output: "", error: "terminated after 5 ms", status: "failed" });
  });

  test("a screen dump loses its padding, and other output keeps its spaces", () => {
    const start = call({ kind: "execute", status: "in_progress", title: "x", content: [block(`[in src] (Check it)`)] });
    const dump = `${"  one".padEnd(80)}\n${"".padEnd(80)}\ntwo`;
    expect(command([start, completed({ content: [block(dump)] })])).toMatchObject({
      seen: ["  one\n\ntwo"],
      description: "Check it",
    });
    expect(command([start, completed({ content: [block("one  \ntwo")] })]).output).toBe("one  \ntwo");
    expect(command([start, completed({ content: [block("```\nfenced\n```")] })]).output).toBe("```\nfenced\n```");
    expect(command([start, completed({ content: [block("Command exited with code: 5")] })])).toMatchObject({
      output: "",
      exitCode: 5,
    });
  });

  test("a screen dump that is full, or a note of a full buffer, sets `truncated`", () => {
    const displayed = (shown) =>
      command([
        call({ kind: "execute", title: "x", content: [block("[current working directory /p]")] }),
        completed({ content: [block(shown)] }),
      ]);
    const dump = (rows) => Array(rows).fill("1".padEnd(80)).join("\n").trim();
    expect(displayed(dump(1998)).truncated).toBe(false);
    expect(displayed(dump(2000)).truncated).toBe(true);
    expect(displayed("tail\n[GEMINI_CLI_WARNING: Output truncated. The limit is 16MB.]")).toMatchObject({
      output: "tail",
      truncated: true,
    });
  });

  test("a window that has moved on sets `truncated`", () => {
    const messages = [echoing("x"), patch(timed("start\n")), patch(timed("later\n".repeat(8000))), cancel];
    expect(command(messages).truncated).toBe(true);
  });

  test("a command that goes to the background keeps its output, and nobody waits for it", () => {
    const notice = timed("so far\n\nBackgrounded as job bg_1; result will be delivered automatically.", {
      async: { state: "running" },
    });
    const { items, idle } = turn([echoing("x"), patch(timed("so far\n")), completed(notice)]);
    expect(items).toMatchObject([{ output: "so far\n", status: "running", background: true, untracked: true }]);
    expect(idle).toBe(true);
  });
});

describe("what is a command", () => {
  test.each([
    [
      { title: "shell · ls -l", rawInput: { command: "ls -l" } },
      { kind: "command", command: "ls -l" },
    ],
    [{ kind: "execute", title: "ls", rawInput: { command: ["/bin/bash", "-lc", "ls | wc"] } }, { command: "ls | wc" }],
    [{ kind: "execute", title: "ls", rawInput: { command: ["ls", "it's here"] } }, { command: "ls 'it'\\''s here'" }],
    [{ title: "view a.txt", rawInput: { command: "view", path: "a.txt" } }, { kind: "tool" }],
    [{ kind: "execute", title: "Using eval", rawInput: { language: "py", code: "1" } }, { kind: "tool" }],
    [
      { kind: "execute", title: "mcp.s.t", rawInput: { server: "s", tool: "t", arguments: { a: 1 } } },
      { kind: "tool", name: "t", server: "s", input: { a: 1 } },
    ],
  ])("%j", (fields, expected) => {
    expect(turn([call(fields)]).items).toMatchObject([expected]);
  });
});

describe("terminals", () => {
  const v2 = { version: 2 };
  const shown = { content: [{ type: "terminal", terminalId: "t" }] };
  const chunk = (bytes) =>
    update("terminal_output_chunk", { terminalId: "t", data: Buffer.from(bytes).toString("base64") });

  test("output and exit may precede the call", () => {
    const early = update("terminal_update", {
      terminalId: "t",
      command: "x",
      cwd: `${CWD}/src`,
      exitStatus: { exitCode: 2 },
    });
    const item = command(
      [chunk("a"), chunk("b"), early, patch({ kind: "execute", title: "Terminal", status: "failed", ...shown })],
      v2,
    );
    expect(item).toMatchObject({ command: "x", cwd: `${CWD}/src`, output: "ab", exitCode: 2 });
  });

  test("a terminal that no call claims keeps its tail", () => {
    const chunks = Array.from({ length: 50 }, (_, i) => chunk(`${"x".repeat(99_990)}${i}\n`));
    const item = command([...chunks, shell("x", shown), completed({})], v2);
    expect(item.truncated).toBe(true);
    expect(item.output.endsWith("x49\n")).toBe(true);
  });

  test("a snapshot replaces the chunks before it", () => {
    const snapshot = update("terminal_update", { terminalId: "t", output: { data: btoa("new") } });
    expect(command([shell("x", shown), chunk("old"), snapshot, chunk("er"), completed({})], v2).output).toBe("newer");
  });

  test("data that is not base64 is a diagnostic", () => {
    const { diagnostics } = play([update("terminal_output_chunk", { terminalId: "t", data: "%" })], v2);
    expect(diagnostics).toMatchObject([{ code: "malformed_message" }]);
  });

  test("the host's own terminal gives the output of a call that only points at it", () => {
    const poll = { id: 0, method: "terminal/output", params: { sessionId: "s", terminalId: "t" } };
    const answer = host({ id: 0, result: { output: "$ x\n", truncated: true, exitStatus: { exitCode: 6 } } });
    const item = command([echoing("x"), poll, answer, completed(shown)]);
    expect(item).toMatchObject({ output: "$ x\n", truncated: true, exitCode: 6 });
  });
});
