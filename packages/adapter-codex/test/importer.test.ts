import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { replay } from "@turnwise/core";
import { readTranscript } from "@turnwise/core/node";
import { checkEvents, compareTruth } from "@turnwise/testkit";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { codex, codexImporter } from "../src/index.ts";
import { itemsOf } from "./wire.ts";

const FIXTURES = fileURLToPath(new URL("../../../test-fixtures", import.meta.url));
const ROLLOUTS = join(FIXTURES, "transcripts/codex");
const filesOf = (name) =>
  readdirSync(join(ROLLOUTS, name))
    .filter((file) => file.endsWith(".jsonl"))
    .sort()
    .map((file) => join(ROLLOUTS, name, file));
const recorded = (name, suffix) => readFileSync(join(FIXTURES, "recordings/codex", name + suffix), "utf8");
const [RESUMED] = filesOf(".");
const LINES = readFileSync(RESUMED, "utf8").trimEnd().split("\n");

function folder() {
  const path = mkdtempSync(join(tmpdir(), "turnwise-"));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

async function read(path) {
  const events = [];
  const state = await readTranscript([codexImporter], path, { onEvent: (event) => events.push(event) });
  expect(checkEvents(events)).toEqual([]);
  const snapshot = state.snapshot();
  const [root] = snapshot.threads;
  return { ...snapshot, snapshot, turns: root.turns, items: (kind?) => itemsOf(root, kind) };
}

function readText(text, path = join(folder(), "rollout.jsonl")) {
  writeFileSync(path, text);
  return read(path);
}

describe("real rollouts", () => {
  const usage = ({ threads }) => threads.map(({ turns }) => turns.map((turn) => turn.usage));

  test.each([
    "approval-interrupted",
    "compaction-auto",
    "edit-failed",
    "mcp-form",
    "plans",
    "queue",
    "review",
    "shell-stdin",
    "subagent-followup",
    "subagent-parallel",
  ])("%s holds what its live session did, with usage counted once", async (name) => {
    const { snapshot, diagnostics } = await read(filesOf(name)[0]);

    expect(diagnostics).toEqual([]);
    expect(compareTruth(JSON.parse(recorded(name, ".truth.json")), snapshot)).toEqual([]);
    expect(usage(snapshot)).toEqual(usage(replay(codex(), recorded(name, ".jsonl")).snapshot()));
  });

  test("each message comes once, without injected context, and the session can be resumed", async () => {
    const { snapshot, info, items } = await read(RESUMED);

    expect(compareTruth(JSON.parse(recorded("resume", ".truth.json")), snapshot)).toEqual([]);
    expect(items("user").map(({ text }) => text)).toEqual(["Run the first command.", "Run the second command."]);
    expect(info).toMatchObject({ agent: "codex", agentVersion: "0.177.3", cwd: "/home/user/project" });
    expect(RESUMED).toContain(info.resumeToken);
  });

  test("commands are in the model's order, and calls that Codex refused are there too", async () => {
    const { items } = await read(filesOf("shell-parallel")[0]);

    expect(items("command").map(({ exitCode }) => exitCode)).toEqual([0, 3, 0, 137, null]);
    expect(items("reasoning")).toMatchObject([{ text: "Three at once." }]);
    expect(items("tool")).toMatchObject([{ name: "nosuch", status: "failed" }]);
  });

  test("a failed patch says why, and a compaction has its bare summary", async () => {
    const errors = (await read(filesOf("edit-failed")[0])).items("fileChange").map(({ error }) => error);
    expect(errors).toEqual([expect.stringContaining("expected lines"), expect.stringContaining("to write"), undefined]);
    expect((await read(filesOf("compaction-auto")[0])).items("compaction")).toMatchObject([{ summary: "Scripted" }]);
  });

  test("a fork of a rewound thread is joined from three files, and counts only its own usage", async () => {
    const { snapshot, turns } = await read(filesOf("rewind-fork")[2]);

    expect(compareTruth(JSON.parse(recorded("fork", ".truth.json")), snapshot)).toEqual([]);
    expect(turns.map((turn) => turn.usage?.inputTokens)).toEqual([undefined, undefined, undefined, 600]);
  });

  test("a fork whose earlier files are gone says so", async () => {
    const { items, diagnostics } = await readText(readFileSync(filesOf("rewind-fork")[2]));
    expect([items("user").map(({ text }) => text), diagnostics[0].code]).toEqual([["Elder"], "not_found"]);
  });

  test("children are found on another day and in the archive, and are no sessions of their own", async () => {
    const home = folder();
    const places = ["sessions/2026/12/25", "sessions/2026/12/26", "archived_sessions"];
    const paths = filesOf("subagent-parallel").map((file, index) => {
      const path = join(home, places[index], basename(file));
      mkdirSync(dirname(path), { recursive: true });
      cpSync(file, path);
      return path;
    });

    expect((await read(paths[0])).threads).toEqual((await read(filesOf("subagent-parallel")[0])).threads);
    await expect(read(paths[1])).rejects.toThrow("is a subagent's transcript");
  });

  test("a child whose file is missing has what its parent heard", async () => {
    const { items } = await readText(readFileSync(filesOf("subagent-parallel")[0]));
    expect(items("subagent")).toMatchObject([{ status: "completed", summary: "Twelve gulls." }, { status: "failed" }]);
  });

  test("a child's id is never used as a path", async () => {
    const [parent, child] = filesOf("subagent-parallel");
    const id = basename(child).slice(-42, -6);
    const home = folder();
    mkdirSync(join(home, "in"));
    cpSync(child, join(home, `${id}.jsonl`));
    const text = readFileSync(parent, "utf8").replaceAll(id, `../${id}`);

    expect((await readText(text, join(home, "in/rollout.jsonl"))).threads[1].turns[0].items).toEqual([]);
  });
});

describe("damaged files", () => {
  test.each([
    ["CRLF", `${LINES.join("\r\n")}\r\n`],
    ["a BOM", `\uFEFF${LINES.join("\n")}\n`],
    ["blank lines and no last newline", LINES.join("\n\n")],
  ])("%s changes nothing", async (_, text) => {
    expect((await readText(text)).snapshot).toEqual((await read(RESUMED)).snapshot);
  });

  test.each([
    ["a torn last line", [...LINES, LINES[9].slice(0, 40)], `Line ${LINES.length + 1} `],
    ["a corrupt middle line", LINES.toSpliced(9, 0, "\0\0{"), "Line 10 "],
    ["a new type of row", LINES.toSpliced(9, 0, '{"type":"dream","payload":{"of":"gulls"}}'), "gulls"],
    ["a malformed row", LINES.toSpliced(9, 0, '{"type":"event_msg","payload":{"type":"agent_message"}}'), "Row 10 "],
  ])("%s is told, and the rest is kept", async (_, lines, told) => {
    const { threads, diagnostics } = await readText(lines.join("\n"));

    expect(threads).toEqual((await read(RESUMED)).threads);
    expect(diagnostics).toMatchObject([{ message: expect.stringContaining(told) }]);
  });

  test.each(["", "# Notes\n", '{"type":"user","message":"Hi"}\n'])("%j is refused by name", async (text) => {
    await expect(readText(text)).rejects.toThrow("rollout.jsonl is not a transcript");
  });

  test("a file that ends at any row gives the start of the same conversation", async () => {
    const whole = (await read(RESUMED)).items().map(({ id }) => id);
    const path = join(folder(), "rollout.jsonl");
    for (let count = 1; count < LINES.length; count++) {
      const ids = (await readText(LINES.slice(0, count).join("\n"), path)).items().map(({ id }) => id);
      expect(ids).toEqual(whole.slice(0, ids.length));
    }
  });

  test("no mutated row makes the importer throw or break a rule", async () => {
    const home = folder();
    const cases = readdirSync(ROLLOUTS).filter((name) => !name.endsWith(".jsonl"));
    const odd = [null, undefined, -1, 1e308, 0.5, "", "__proto__", "file:///%", "file:///a%2Fb", true, [], [null], {}];
    const slots = (value) =>
      Object.entries(value ?? {}).flatMap(([key, each]) => [
        [value, key],
        ...(typeof each === "object" ? slots(each) : []),
      ]);
    const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...odd, { toString: 1 })), {
      minLength: 20,
      maxLength: 60,
    });

    const property = fc.asyncProperty(fc.constantFrom(...cases), edits, async (name, changes) => {
      const paths = filesOf(name).map((file) => {
        const [header, ...rest] = readFileSync(file, "utf8").trimEnd().split("\n");
        const rows = rest.map((line) => JSON.parse(line));
        const all = slots(rows);
        for (const [pick, value] of changes) {
          const [holder, key] = all[pick % all.length];
          holder[key] = value;
        }
        const path = join(home, basename(file));
        writeFileSync(path, [header, ...rows.map((row) => JSON.stringify(row))].join("\n"));
        return path;
      });
      const { diagnostics } = await read(name === "rewind-fork" ? paths[2] : paths[0]);
      expect(
        diagnostics.filter(({ code, message }) => code === "adapter_error" || message.includes("invalid fact")),
      ).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 10 * Number(process.env.TURNWISE_FUZZ || 10) });
  });
});

describe("the rows of earlier versions", () => {
  const OLD = "019e0000-0000-7000-8000-000000000000";
  const event = (type, fields = {}) => ({ type: "event_msg", payload: { type, ...fields } });
  const response = (type, fields) => ({ type: "response_item", payload: { type, ...fields } });
  const header = (fields = {}) => ({ type: "session_meta", payload: { id: OLD, cwd: "/project", ...fields } });
  const modelSaw = (role, text) => response("message", { role, content: [{ text }] });
  const typed = (message) => [modelSaw("user", message), event("user_message", { message })];
  const said = (message) => [event("agent_message", { message }), modelSaw("assistant", message)];
  const call = (id, name, input, output) => [
    response("function_call", { call_id: id, name, arguments: JSON.stringify(input) }),
    response("function_call_output", { call_id: id, output }),
  ];
  const count = (total, last) => {
    const of = (input_tokens) => ({ input_tokens, output_tokens: input_tokens / 10, total_tokens: input_tokens });
    return event("token_count", { info: { total_token_usage: of(total), last_token_usage: of(last) } });
  };
  const turn = (turn_id, ...rows) => [
    event("task_started", { turn_id }),
    ...rows.flat(),
    event("task_complete", { turn_id }),
  ];
  const readRows = (...rows) =>
    readText(
      rows
        .flat()
        .map((row) => JSON.stringify(row))
        .join("\n"),
    );

  test("prompts divide the turns where nothing else does, and context is no prompt", async () => {
    const context = [
      modelSaw("user", "<environment_context>"),
      event("user_message", { message: "x", kind: "context" }),
    ];
    const fromEditor = typed("# Open tabs\n\n## My request for Codex:\nTwo\n");
    const { turns } = await readRows(header(), context, typed("One"), said("First"), fromEditor);

    expect(turns).toMatchObject([
      { status: "completed", items: [{ text: "One" }, { text: "First" }] },
      { status: "interrupted", items: [{ text: "Two" }] },
    ]);
  });

  const thoughts = [event("agent_reasoning", { text: "Hm" }), event("agent_reasoning", { text: "So" })];
  const whole = response("reasoning", { summary: [{ text: "Hm" }, { text: "So" }] });
  const [shown, seen] = said("Done");
  test.each([
    ["after all events", [...thoughts, shown, whole, seen]],
    ["each after its events", [...thoughts, whole, shown, seen]],
    ["each before its events", [whole, ...thoughts, seen, shown]],
    ["alone", [whole, seen]],
  ])("reasoning precedes the answer, once, with response items %s", async (_, rows) => {
    const { items } = await readRows(header(), typed("Go"), rows);
    expect(items().map(({ text }) => text)).toEqual(["Hm\n\nSo", "Done"]);
  });

  test.each([
    [JSON.stringify({ output: "a\n", metadata: { exit_code: 2 } }), { output: "a\n", exitCode: 2, status: "failed" }],
    ["Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1\n", { output: "Exit code: 1\n", exitCode: 0 }],
    ["exec command rejected by user", { output: "", exitCode: null, status: "declined" }],
    ["aborted by user after 2.1s", { output: "", exitCode: null, status: "interrupted" }],
    ["sandbox is broken", { output: "", exitCode: null, status: "failed", error: "sandbox is broken" }],
  ])("the result %j loses its wrapper", async (output, expected) => {
    const { items } = await readRows(
      header(),
      typed("Go"),
      call("c", "shell", { command: ["bash", "-lc", "ls"] }, output),
    );
    expect(items()).toMatchObject([{ command: "ls", ...expected }]);
  });

  test("polls of a process add to its command", async () => {
    const start = call("a", "exec_command", { cmd: "make" }, "Process running with session ID 4\nOutput:\none\n");
    const poll = call("b", "write_stdin", { session_id: 4 }, "Process exited with code 0\nOutput:\ntwo\n");
    const { items } = await readRows(header(), turn("t", typed("Go"), start, poll));
    expect(items()).toMatchObject([{ command: "make", output: "one\ntwo\n", exitCode: 0, status: "completed" }]);
  });

  test("a command that the person ran is a turn of theirs", async () => {
    const text = "<command>\nls\n</command>\n<result>\nExit code: 0\nOutput:\na\n\n</result>";
    const { turns } = await readRows(
      header(),
      turn("t", modelSaw("user", `<user_shell_command>\n${text}\n</user_shell_command>`)),
    );
    expect(turns).toMatchObject([{ origin: "user", items: [{ command: "ls", output: "a\n", exitCode: 0 }] }]);
  });

  test("a review is one turn, and the next prompt opens another", async () => {
    const review = [event("entered_review_mode"), ...typed("Review it"), event("exited_review_mode"), ...said("Fine")];
    const { turns } = await readRows(header(), review, typed("Thanks"), said("Welcome"));

    expect(turns.map(({ origin, status, items }) => [origin, status, items.length])).toEqual([
      ["user", "completed", 4],
      ["user", "completed", 2],
    ]);
  });

  test("a repeated total counts once, and a fork takes its first header and none of its parent's usage", async () => {
    const [fork, own] = [OLD.replace("0000", "0002"), OLD.replace("0000", "0003")];
    const inherited = turn(OLD.replace("0000", "0001"), typed("One"), count(100, 100));
    const later = turn(own, typed("Two"), count(100, 100), count(300, 200), count(300, 200));
    const { info, turns } = await readRows(header({ id: fork, forked_from_id: OLD }), header(), inherited, later);

    expect(info.agentSessionId).toBe(fork);
    expect(turns.map(({ usage }) => usage)).toEqual([undefined, { inputTokens: 200, outputTokens: 20 }]);
  });

  test("turns that were rolled back are gone, and an error fails its turn", async () => {
    const rollBack = event("thread_rolled_back", { num_turns: 1 });
    const failed = turn(
      "c",
      typed("Three"),
      event("error", { message: "Spent", codex_error_info: "usage_limit_exceeded" }),
    );
    const { turns } = await readRows(header(), turn("a", typed("One")), turn("b", typed("Two")), rollBack, failed);

    expect(turns).toMatchObject([{ items: [{ text: "One" }] }, { status: "failed", error: { code: "rate_limited" } }]);
  });
});

describe("rollouts of other versions", () => {
  const other = (name) => join(FIXTURES, "cases/codex", name);

  test("a result may begin with its command", async () => {
    const { items } = await read(other("command-line-header.jsonl"));
    expect(items("command")).toMatchObject([{ status: "completed", exitCode: 0, output: "step 1\nstep 2\n" }]);
    expect(items("command")[0].error).toBeUndefined();
  });

  test("a compaction that the running total leaves out counts once", async () => {
    const { turns } = await read(other("compaction-usage.jsonl"));
    expect(turns).toMatchObject([{ usage: { inputTokens: 319_000, outputTokens: 4150 } }]);
  });

  test("a compressed rollout reads as the plain one does, with its latest name from the index", async () => {
    const home = folder();
    const path = join(home, "sessions/2026/10/01/rollout.jsonl.zst");
    const plain = await read(other("compaction-usage.jsonl"));
    const id = plain.info.resumeToken;
    const names = [
      [id, "First"],
      [id, "Second"],
      ["another", "Third"],
    ].map(([id, thread_name]) => JSON.stringify({ id, thread_name }));
    cpSync(other("compaction-usage.jsonl.zst"), path);
    writeFileSync(join(home, "session_index.jsonl"), names.join("\n"));

    expect(await read(path)).toMatchObject({ threads: plain.threads, info: { title: "Second" } });
  });
});
