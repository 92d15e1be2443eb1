import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readTranscript } from "@turnwise/core/node";
import { checkEvents } from "@turnwise/testkit";
import { describe, expect, onTestFinished, test } from "vitest";
import { ompImporter, piImporter } from "../src/index.ts";
import { blocks, itemsOf, replayed } from "./wire.ts";

const FIXTURES = fileURLToPath(new URL("../../../test-fixtures/transcripts", import.meta.url));

async function imported(path) {
  const events = [];
  const state = await readTranscript([piImporter, ompImporter], path, { onEvent: (event) => events.push(event) });
  expect(checkEvents(events)).toEqual([]);
  return state.snapshot();
}
const fixture = (agent, name) => join(FIXTURES, agent, `${name}.jsonl`);
const linesOf = (agent, name) => readFileSync(fixture(agent, name), "utf8").trimEnd().split("\n");
const texts = (snapshot) => itemsOf(snapshot, "assistant").map(({ text }) => text);
const statuses = ({ threads }) => threads[0].turns.map(({ status }) => status);

function saved(text) {
  const folder = mkdtempSync(join(tmpdir(), "turnwise-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "session.jsonl"), text);
  return join(folder, "session.jsonl");
}

/** A pi session of `[id, parentId, role, text, fields]`. */
function tree(...entries) {
  const rows = entries.map(([id, parentId, role, text, fields]) => {
    const message = { role, content: blocks(text), stopReason: role === "assistant" ? "stop" : undefined, ...fields };
    return { type: "message", id, parentId, message };
  });
  return saved([{ type: "session", id: "s", cwd: "/p" }, ...rows].map((row) => JSON.stringify(row)).join("\n"));
}

/** What a session on disk and its live recording have in common. */
function outline({ threads }) {
  return threads.map(({ turns }) =>
    turns.map(({ origin, status, usage, items }) => ({
      origin,
      status,
      usage,
      items: items
        .filter(({ kind }) => kind !== "notice")
        .map(({ kind, status, text, exitCode, background, summary }) => ({
          kind,
          status,
          text,
          exitCode,
          background,
          summary,
        })),
    })),
  );
}

test.each([
  ["omp", "subagent-foreground"],
  ["omp", "subagent-rerun"],
  ["omp", "jobs"],
  ["omp", "shell-lookalike"],
  ["pi", "shell-lookalike"],
])("%s's %s imports as it ran", async (agent, name) => {
  const snapshot = await imported(fixture(agent, name));
  expect(snapshot.diagnostics).toEqual([]);
  expect(snapshot.info).toMatchObject({ agent, resumeToken: fixture(agent, name) });
  expect(outline(snapshot)).toEqual(outline(replayed(agent, name)));
});

describe.each(["omp", "pi"])("%s", (agent) => {
  test("output is exact, but for the placeholder itself, which on disk can't be told from none", async () => {
    const outputs = (snapshot) => itemsOf(snapshot, "command").map(({ output }) => output);
    const live = outputs(replayed(agent, "shell-lookalike"));
    expect(outputs(await imported(fixture(agent, "shell-lookalike")))).toEqual(live.with(1, ""));
  });

  test("an aborted command keeps its output", async () => {
    const snapshot = await imported(fixture(agent, "abort"));
    expect(statuses(snapshot)).toEqual(["interrupted", "completed"]);
    expect(itemsOf(snapshot, "command")).toMatchObject([
      { output: "started\n", status: "interrupted", exitCode: null },
    ]);
  });

  test("the turns before a compaction stay", async () => {
    const snapshot = await imported(fixture(agent, "compaction"));
    expect(texts(snapshot).slice(0, 2)).toEqual(["First answer with words.", "Second answer."]);
    expect(itemsOf(snapshot, "compaction")).toMatchObject([{ status: "completed", summary: "Scripted" }]);
  });

  test("CRLF, a BOM and blank lines change nothing", async () => {
    const messy = await imported(saved(`\uFEFF${linesOf(agent, "abort").join("\r\n\r\n")}`));
    expect(messy.threads).toEqual((await imported(fixture(agent, "abort"))).threads);
  });

  test("a corrupt line in the middle and a torn last one cost only themselves", async () => {
    const lines = linesOf(agent, "shell-lookalike");
    const at = lines.findIndex((line) => line.includes('"toolResult"'));
    const snapshot = await imported(saved(`${lines.with(at, lines[at].slice(0, 40)).join("\n")}\n{"type":"mess`));
    expect(snapshot.diagnostics).toHaveLength(2);
    expect(texts(snapshot)).toEqual(texts(await imported(fixture(agent, "shell-lookalike"))));
    expect(itemsOf(snapshot, "command").slice(0, 2)).toMatchObject([
      { status: "interrupted" },
      { status: "completed" },
    ]);
  });
});

test("only the live branch of a tree is read", async () => {
  const path = tree(
    ["1", null, "user", "a"],
    ["2", "1", "assistant", "kept"],
    ["3", "2", "user", "b"],
    ["4", "3", "assistant", "dead"],
    ["__proto__", "2", "user", "c"],
    ["6", "__proto__", "assistant", "alive"],
  );
  const snapshot = await imported(path);
  expect(texts(snapshot)).toEqual(["kept", "alive"]);
  expect(snapshot.threads[0].turns.map(({ checkpoint }) => checkpoint)).toEqual(["entry:1", "entry:__proto__"]);
});

test("entries with no ids, or with a loop of parents, are read in order", async () => {
  for (const [first, second] of [[], ["1", "2"]]) {
    expect(texts(await imported(tree([first, second, "user", "a"], [second, first, "assistant", "b"])))).toEqual(["b"]);
  }
});

test("in pi a prompt straight after results is a steer, and one after a call with no result follows a crash", async () => {
  const calling = (id) => ({ content: [{ type: "toolCall", id, name: "read", arguments: {} }], stopReason: "toolUse" });
  const path = tree(
    ["1", null, "user", "go"],
    ["2", "1", "assistant", "", calling("c1")],
    ["3", "2", "toolResult", "x", { toolCallId: "c1", toolName: "read" }],
    ["4", "3", "user", "steer"],
    ["5", "4", "assistant", "", calling("c2")],
    ["6", "5", "user", "again"],
    ["7", "6", "assistant", "done"],
  );
  expect(statuses(await imported(path))).toEqual(["interrupted", "completed"]);
});

test("Python that a person ran is a tool call", async () => {
  const ran = { code: "1 / 0", output: "ZeroDivisionError", exitCode: 1, cancelled: false };
  const snapshot = await imported(tree(["1", null, "pythonExecution", "", ran]));
  expect(itemsOf(snapshot, "tool")).toMatchObject([{ input: { code: "1 / 0" }, output: ran.output, status: "failed" }]);
});

test("a malformed entry is named and skipped", async () => {
  const snapshot = await imported(
    tree(["1", null, "user", "a"], ["2", "1", "assistant", "", { content: 7 }], ["3", "2", "assistant", "b"]),
  );
  expect(snapshot.diagnostics).toMatchObject([
    { code: "malformed_message", message: expect.stringContaining("entry 2") },
  ]);
  expect(texts(snapshot)).toEqual(["b"]);
});

describe("OMP's children", () => {
  const name = "subagent-foreground";

  test("are no sessions of their own", () => {
    const rows = linesOf("omp", `${name}/Lister`).map((line) => JSON.parse(line));
    expect(ompImporter.identify(rows, "/s/Lister.jsonl")).toMatchObject({ child: true });
    expect(piImporter.identify(rows, "/s/Lister.jsonl")).toBeUndefined();
  });

  test("keep their reports when their files are missing", async () => {
    const snapshot = await imported(saved(linesOf("omp", name).join("\n")));
    expect(itemsOf(snapshot, "subagent")[1]).toMatchObject({ status: "completed", summary: "Wrote note.txt." });
  });

  test("are found although their call never returned", async () => {
    const lines = linesOf("omp", name);
    const path = saved(
      lines
        .slice(
          0,
          lines.findIndex((line) => line.includes('"toolResult"')),
        )
        .join("\n"),
    );
    cpSync(join(FIXTURES, "omp", name), path.replace(/\.jsonl$/, ""), { recursive: true });
    const snapshot = await imported(path);
    expect(statuses(snapshot)).toEqual(["interrupted"]);
    expect(texts(snapshot)).toEqual(["Delegating.", "Looking around.", "Wrote note.txt."]);
  });
});

test("a skill shows as it was typed, and the title is the last one given", async () => {
  const snapshot = await imported(fixture("omp", "slash-commands"));
  expect(itemsOf(snapshot, "user").map(({ text }) => text)).toContain("/skill:demo");
  expect(snapshot.info.title).toBe("A new name");
});

test("a command that a person ran joins the last turn, and a failed model call fails its own", async () => {
  const path = tree(
    ["1", null, "user", "a"],
    ["2", "1", "assistant", "b"],
    ["3", "2", "bashExecution", "", { command: "echo hi", output: "hi\n", exitCode: 0 }],
    ["4", "3", "user", "c"],
    ["5", "4", "assistant", "", { stopReason: "error", errorMessage: "429 Slow down" }],
  );
  const [first, second] = (await imported(path)).threads[0].turns;
  expect(first.items.at(-1)).toMatchObject({ output: "hi\n", status: "completed", extras: { runBy: "user" } });
  expect(second).toMatchObject({ status: "failed", error: { code: "rate_limited" } });
});

test("a file that is no session is refused by name", async () => {
  for (const text of ["", "notes", '{"type":"message"}', '{"type":"session","id":7}']) {
    await expect(imported(saved(text))).rejects.toThrow(/session\.jsonl is not a transcript/);
  }
});

test("a branch finds its children beside it, and nowhere else that it names", async () => {
  const name = "subagent-foreground";
  const branchOf = (parentSession) =>
    saved(
      linesOf("omp", name)
        .map((line) => JSON.parse(line))
        .map((row) => JSON.stringify(row.type === "session" ? { ...row, parentSession } : row))
        .join("\n"),
    );
  const path = branchOf(fixture("omp", name));
  expect(texts(await imported(path))).not.toContain("Looking around.");
  cpSync(join(FIXTURES, "omp", name), join(path, "..", name), { recursive: true });
  expect(texts(await imported(path))).toContain("Looking around.");
});
