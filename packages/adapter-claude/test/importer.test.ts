import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { readTranscript } from "@turnwise/core/node";
import { checkEvents, compareTruth } from "@turnwise/testkit";
import { describe, expect, test } from "vitest";
import { claudeImporter } from "../src/index.ts";
import { assistant, FIXTURES, itemsOf, temporaryFolder, textsOf, toolResult, toolUse, treeOf } from "./helpers.ts";

const TRANSCRIPTS = fileURLToPath(new URL("transcripts/claude", FIXTURES));
const SESSION = "11111111-1111-4111-8111-111111111111";
const ROOT = `${SESSION}.jsonl`;

function pathOf(name: string): string {
  const project = join(TRANSCRIPTS, name, "-home-user-project");
  return join(
    project,
    readdirSync(project).find((file) => file.endsWith(".jsonl")),
  );
}

function childPathOf(name: string): string {
  const folder = join(pathOf(name).replace(/\.jsonl$/, ""), "subagents");
  return join(
    folder,
    readdirSync(folder).find((file) => file.endsWith(".jsonl")),
  );
}

const linesOf = (path: string): string[] => readFileSync(path, "utf8").trimEnd().split("\n");

async function imported(path: string) {
  const events = [];
  const state = await readTranscript([claudeImporter], path, { onEvent: (event) => events.push(event) });
  expect(checkEvents(events)).toEqual([]);
  return state.snapshot();
}

/** Writes files into a new project folder, and imports the session among them. */
function importedFiles(files: Record<string, string | unknown[]>) {
  const project = temporaryFolder();
  for (const [name, content] of Object.entries(files)) {
    const lines = [content].flat().map((line) => (typeof line === "string" ? line : JSON.stringify(line)));
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), lines.join("\n"));
  }
  return imported(join(project, ROOT));
}

/** Rows as a file has them: each is the child of the one before, unless it names another. */
function chain(...rows) {
  const stamp = { sessionId: SESSION, cwd: "/project", timestamp: "2026-01-05T10:00:00Z" };
  return rows.map((row, index) => ({ parentUuid: rows[index - 1]?.uuid ?? null, ...stamp, ...row }));
}

let prompts = 0;
const user = (content: unknown, fields = {}) => ({
  type: "user",
  uuid: `p${++prompts}`,
  message: { content },
  ...fields,
});
const importedRows = (...rows) => importedFiles({ [ROOT]: chain(...rows) });

describe("a transcript gives what its session's recording holds", () => {
  const truthOf = (name) => JSON.parse(readFileSync(new URL(`recordings/claude/${name}.truth.json`, FIXTURES), "utf8"));

  test.for([
    "edit",
    "interrupt",
    "rewind",
    "shell",
    "slash-commands",
    "steer",
    "subagent-background",
    "subagent-foreground",
    "subagent-midturn",
    "subagent-workflow",
  ])("%s", async (name) => {
    const snapshot = await imported(pathOf(name));
    expect(compareTruth(truthOf(name), snapshot)).toEqual([]);
    expect(snapshot).toMatchObject({ status: "closed", diagnostics: [], info: { cwd: "/home/user/project" } });
    expect(pathOf(name)).toContain(`${snapshot.info.resumeToken}.jsonl`);
  });

  test("a compaction joins the last turn, and the history before it stays", async () => {
    const { turns } = treeOf(await imported(pathOf("compact")));
    expect(turns.map(({ items }) => items.map(({ text, summary }) => text ?? summary))).toEqual([
      ["Remember the word plum.", "Noted: the word is plum.", "The word is plum."],
      ["What is the word?", "The word is plum."],
    ]);
  });

  test("a subagent that is sent more work has a turn for each run", async () => {
    expect(itemsOf(treeOf(await imported(pathOf("subagent-rerun"))), "subagent")).toMatchObject([
      {
        summary: "Two.",
        turns: [
          { status: "completed", items: [{ text: "First errand" }, { text: "One." }] },
          { status: "completed", items: [{ text: "Second errand" }, { output: "two" }, { text: "Two." }] },
        ],
      },
    ]);
  });

  test("a subagent that its own command wakes has that command's exit code", async () => {
    const [child] = itemsOf(treeOf(await imported(pathOf("subagent-woken"))), "subagent");
    expect(child.turns.map(textsOf)).toEqual([["The build runs."], ["The build broke."]]);
    expect(itemsOf(child, "command")).toMatchObject([{ background: true, status: "failed", exitCode: 4 }]);
  });
});

describe("subagents", () => {
  const root = linesOf(pathOf("subagent-foreground"));
  const child = linesOf(childPathOf("subagent-foreground"));
  const file = `agent-${JSON.parse(child[0]).agentId}.jsonl`;
  const result = root.findIndex((line) => JSON.parse(line).toolUseResult?.agentId);

  test.for([
    ["in the session's folder", { [ROOT]: root, [`${SESSION}/subagents/${file}`]: child }],
    ["deeper in it", { [ROOT]: root, [`${SESSION}/subagents/more/${file}`]: child }],
    ["beside the session", { [ROOT]: root, [file]: child }],
    ["in the session's own file", { [ROOT]: root.toSpliced(result, 0, ...child) }],
  ])("every layout gives the same threads: %s", async ([, files]) => {
    const tree = treeOf(await importedFiles(files));
    expect(textsOf(itemsOf(tree, "subagent")[0])).toEqual(["Counting now.", "There are three words."]);
    expect(tree).toEqual(treeOf(await imported(pathOf("subagent-foreground"))));
  });

  test("a missing file leaves the task and the report", async () => {
    const snapshot = await importedFiles({ [ROOT]: root });
    expect(itemsOf(treeOf(snapshot), "subagent")).toMatchObject([
      { status: "completed", summary: "There are three words.", turns: [{ items: [{ kind: "user" }] }] },
    ]);
    expect(snapshot.diagnostics).toEqual([]);
  });

  test("a call that never got its result finds its file by its task", async () => {
    const files = { [ROOT]: root.slice(0, result), [`${SESSION}/subagents/${file}`]: child };
    const [subagent] = itemsOf(treeOf(await importedFiles(files)), "subagent");
    expect(itemsOf(subagent, "command")).toMatchObject([{ output: "3" }]);
  });

  test("a subagent's file is no session", async () => {
    await expect(imported(childPathOf("subagent-foreground"))).rejects.toThrow("is a subagent's transcript");
  });

  test("an id can't name a file elsewhere", async () => {
    const agentId = "/../other/agent-x";
    const rows = chain(
      user("Go"),
      toolUse("call", "Agent", {}),
      toolResult("call", "", { toolUseResult: { agentId } }),
    );
    const snapshot = await importedFiles({ [ROOT]: rows, "other/agent-x.jsonl": child });
    expect(itemsOf(snapshot.threads[1])).toEqual([]);
  });
});

describe("rows", () => {
  test("usage is counted once for each message, at its largest", async () => {
    const row = (text, id, output_tokens) => {
      const { message, ...rest } = assistant(text);
      return { ...rest, message: { ...message, id, usage: { input_tokens: 10, output_tokens } } };
    };
    const snapshot = await importedRows(
      user("Go"),
      row("a", "m1", 1),
      row("b", "m1", 30),
      row("c", "m1", 30),
      row("d", "m2", 5),
    );
    expect(snapshot.threads[0].turns[0].usage).toEqual({ inputTokens: 20, outputTokens: 35 });
  });

  test("only what a person sent starts a user turn", async () => {
    const snapshot = await importedRows(
      user(
        "<command-message>greet</command-message><command-name>/greet</command-name><command-args>Ada</command-args>",
      ),
      user("Salute Ada", { isMeta: true }),
      assistant("Hello."),
      user("<command-name>/cost</command-name>"),
      user("<local-command-stdout>Free</local-command-stdout>"),
      user("<bash-input>ls</bash-input>"),
      user("<bash-stdout>a.txt</bash-stdout><bash-stderr></bash-stderr>"),
      user("<task-notification><task-id>x</task-id></task-notification>"),
      assistant("Noted."),
      user("[Request interrupted by user]"),
    );
    expect(snapshot.threads[0].turns).toMatchObject([
      {
        origin: "user",
        items: [
          { text: "/greet Ada" },
          { text: "Hello." },
          { kind: "notice", text: "/cost\nFree" },
          { command: "ls", output: "a.txt", exitCode: null },
        ],
      },
      { origin: "agent", status: "interrupted", items: [{ text: "Noted." }] },
    ]);
  });

  test("a dead branch is left out, and the results of parallel calls are not", async () => {
    const [first, second] = ["a", "b"].map((id) => toolUse(id, "Bash", { command: id }));
    const answer = assistant("Both ran.");
    const snapshot = await importedRows(
      user("Run both"),
      first,
      second,
      toolResult("a", "A", { parentUuid: first.uuid }),
      toolResult("b", "B", { parentUuid: second.uuid }),
      answer,
      user("Forgotten"),
      assistant("Forgotten too."),
      user("Kept", { parentUuid: answer.uuid }),
    );
    expect(itemsOf(snapshot).map(({ text, output }) => text ?? output)).toEqual([
      "Run both",
      "A",
      "B",
      "Both ran.",
      "Kept",
    ]);
  });

  test("an image, and the title that the user chose", async () => {
    const image = { type: "image", source: { media_type: "image/png", data: "AAAA" } };
    const rows = chain(user([{ type: "text", text: "See" }, image]));
    const titles = [
      { type: "custom-title", customTitle: "Mine" },
      { type: "ai-title", aiTitle: "Made up" },
    ];
    const snapshot = await importedFiles({ [ROOT]: [...rows, ...titles] });
    expect(itemsOf(snapshot)).toMatchObject([{ text: "See", attachments: [{ mediaType: "image/png", data: "AAAA" }] }]);
    expect(snapshot.info.title).toBe("Mine");
  });
});

describe("a damaged file", () => {
  const lines = linesOf(pathOf("shell"));
  const clean = async () => treeOf(await imported(pathOf("shell")));

  test.for([
    ["CRLF", `${lines.join("\r\n")}\r\n`],
    ["a BOM", `\uFEFF${lines.join("\n")}\n`],
    ["blank lines and no last newline", `\n${lines.join("\n\n")}`],
    ["rows of an unknown type", lines.flatMap((line) => [line, '{"type":"from-the-future"}'])],
    ["every row twice", [...lines, ...lines]],
  ])("%s: the same result", async ([, content]) => {
    const snapshot = await importedFiles({ [ROOT]: content });
    expect(treeOf(snapshot)).toEqual(await clean());
    expect(snapshot.diagnostics).toEqual([]);
  });

  test("a torn last line gives all the rest, and is named", async () => {
    const snapshot = await importedFiles({ [ROOT]: [...lines, '{"type":"user","mess'] });
    expect(treeOf(snapshot)).toEqual(await clean());
    expect(snapshot.diagnostics).toMatchObject([{ message: expect.stringContaining(`Line ${lines.length + 1} of`) }]);
  });

  test("a corrupt middle line gives all the rest, although it breaks the chain", async () => {
    const index = lines.findIndex((line) => line.includes('"type":"tool_result"'));
    const snapshot = await importedFiles({ [ROOT]: lines.with(index, lines[index].slice(0, 99)) });
    const [lost, ...rest] = itemsOf(treeOf(snapshot), "command");
    expect(lost).toMatchObject({ command: "echo hello", status: "interrupted", exitCode: null });
    expect(rest).toEqual(itemsOf(await clean(), "command").slice(1));
    expect(snapshot.diagnostics).toMatchObject([{ message: expect.stringContaining(`Line ${index + 1} of`) }]);
  });

  test("a row of the wrong shape is skipped, and named", async () => {
    const snapshot = await importedRows(user("Go"), { ...assistant(""), message: 7 }, assistant("Still here."));
    expect(textsOf(snapshot)).toEqual(["Still here."]);
    expect(snapshot.diagnostics).toMatchObject([{ code: "malformed_message" }]);
  });

  test.for([
    ["empty", ""],
    ["prose", "Dear diary"],
    ["other JSON", '{"type":"user","name":"Ada"}'],
  ])("a file that is no transcript is refused by name: %s", async ([, content]) => {
    await expect(importedFiles({ [ROOT]: content })).rejects.toThrow(`${ROOT} is not a transcript`);
  });
});
