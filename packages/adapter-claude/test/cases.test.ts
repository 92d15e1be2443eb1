import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseRecording } from "@turnwise/core";
import { readTranscript } from "@turnwise/core/node";
import { describe, expect, test } from "vitest";
import { claudeImporter } from "../src/index.ts";
import {
  assistant,
  decoded,
  FIXTURES,
  itemsOf,
  play,
  result,
  system,
  temporaryFolder,
  textsOf,
  toolResult,
  toolUse,
} from "./helpers.ts";

const pathOf = (name: string) => fileURLToPath(new URL(`cases/claude/claude-${name}.jsonl`, FIXTURES));

function live(name: string) {
  const { snapshot } = play(parseRecording(readFileSync(pathOf(name), "utf8")).frames);
  expect(snapshot.diagnostics).toEqual([]);
  return snapshot;
}

const read = async (path: string) => (await readTranscript([claudeImporter], path)).snapshot();
const imported = (name: string) => read(pathOf(name));

/** Imports these rows as one chain. */
function transcript(...rows: object[]) {
  const path = join(temporaryFolder(), "session.jsonl");
  const chain = rows.map((row, index) => ({
    ...row,
    sessionId: "s",
    uuid: `r${index}`,
    parentUuid: index ? `r${index - 1}` : null,
  }));
  writeFileSync(path, chain.map((row) => JSON.stringify(row)).join("\n"));
  return read(path);
}

const user = (content: string, fields = {}) => ({ type: "user", message: { content }, ...fields });
const turnsOf = (snapshot) => snapshot.threads[0].turns;
const promptsOf = (snapshot) => itemsOf(snapshot, "user").map(({ text }) => text);

/** A message of one block as it is streamed, and then whole. */
function streamed(block: object, deltas: object[], whole = {}, start = {}) {
  const event = (body: object, fields = {}) => ({ type: "stream_event", event: body, ...fields });
  const row = assistant(block, whole);
  return [
    event({ type: "message_start", message: { id: row.message.id } }, start),
    ...deltas.map((delta) => event({ type: "content_block_delta", index: 0, delta })),
    row,
  ];
}

describe("approvals", () => {
  test.for([
    ["approval-needs-person", "needsPerson"],
    ["approval-ask-rule", "needsPerson"],
    ["approval-default-no", "defaultDeny"],
  ])("%s sets %s", ([name, field]) => {
    expect(live(name).requests.map((request) => request[field])).toEqual([undefined, true]);
  });

  test("an approval has its own title, its server, and the rule that forced it", () => {
    expect(live("approval-title").requests).toMatchObject([{ title: "Reserve room four for an hour?" }]);
    expect(live("approval-mcp-server").requests).toMatchObject([{ server: "tracker" }]);
    expect(live("approval-ask-rule").requests[1].detail).toContain("Bash(git push:*)");
  });
});

describe("messages", () => {
  test("a progress note is no reasoning, whole or streamed", () => {
    expect(itemsOf(live("progress-note"))[1]).toMatchObject({ kind: "assistant", progress: true });
    const note = { type: "thinking", thinking: "Looking." };
    const lines = streamed(note, [note], { narration_block_indexes: [0] }, { thinking_display: "updates" });
    expect(itemsOf(decoded(system("init"), ...lines))).toMatchObject([
      { kind: "assistant", text: "Looking.", progress: true },
    ]);
  });

  test("white space is no message, imported or streamed", async () => {
    expect(textsOf(await imported("blank-text"))).toEqual(["Four."]);
    const lines = streamed({ type: "text", text: "\n\n" }, [{ text: "\n" }, { text: "\n" }]);
    expect(itemsOf(decoded(system("init"), ...lines, result()))).toEqual([]);
  });

  test("a message that is taken back is superseded, by the id under which it was streamed too", () => {
    expect(itemsOf(live("supersedes"), "assistant").map(({ superseded }) => superseded)).toEqual([true, undefined]);
    const lines = streamed({ type: "text", text: "No." }, [{ text: "No." }], { uuid: "old" });
    const fallback = system("model_refusal_fallback", { content: "Falling back.", retracted_message_uuids: ["old"] });
    expect(itemsOf(decoded(system("init"), ...lines, fallback))[0]).toMatchObject({ text: "No.", superseded: true });
  });

  test("an answer keeps its citations", () => {
    const [{ citations }] = itemsOf(live("citations"), "assistant");
    expect(citations).toEqual([{ url: "https://example.org/tides", title: "Tides", text: "noon" }]);
  });
});

describe("calls", () => {
  test.for([
    ["server-tool", { name: "web_search", status: "completed", fetches: [], citations: [{ title: "Tides" }] }],
    ["advisor-call", { name: "advisor", status: "completed", output: "Lock the parent first." }],
    ["image-result", { reads: ["/home/user/project/dot.png"], output: "", images: [{ mediaType: "image/png" }] }],
    ["detached-call", { status: "running", background: true, untracked: true }],
    ["staged-edit", { kind: "fileChange", staged: true }],
  ])("%s", ([name, item]) => {
    expect(itemsOf(live(name))[1]).toMatchObject(item);
  });

  test("a server's tool that fails is failed", () => {
    const error = { type: "web_search_tool_result_error", error_code: "max_uses_exceeded" };
    const snapshot = decoded(
      assistant({ type: "server_tool_use", id: "s", name: "web_search", input: {} }),
      assistant({ type: "web_search_tool_result", tool_use_id: "s", content: error }),
    );
    expect(itemsOf(snapshot)).toMatchObject([{ status: "failed", error: "max_uses_exceeded" }]);
  });

  test("a result of another shape is kept as JSON, unless it is too deep", () => {
    const link = { type: "resource_link", uri: "file:///a" };
    const frames = [toolUse("c", "mcp__x__y", {}), toolResult("c", [link, { type: "deep", value: "DEEP" }])].map(
      (line) => ({ t: 0, ch: "out", line: JSON.stringify(line).replace('"DEEP"', "[".repeat(1e5) + "]".repeat(1e5)) }),
    );
    const [{ status, output }] = itemsOf(play(frames).snapshot);
    expect([status, ...output.split("\n")]).toEqual([
      "completed",
      JSON.stringify(link),
      expect.stringContaining("too deeply"),
    ]);
  });

  test("a call that a hook rewrote is marked", () => {
    expect(itemsOf(live("hook-changed-input"), "command").map(({ inputChanged }) => inputChanged)).toEqual([
      undefined,
      true,
    ]);
  });

  test("a wake-up is announced with its time", () => {
    const [notice] = itemsOf(live("wakeup"), "notice");
    expect(notice).toMatchObject({ code: "wake_up", text: expect.stringContaining("2027-01-15T08:01") });
  });

  test.for([
    [{ pattern: "src/**/*.ts" }, "src/"],
    [{ pattern: "*.ts", path: "lib" }, "lib"],
    [{ pattern: "../../etc/*", path: "lib" }, "lib/../../etc/"],
    [{ pattern: "/etc/pass*", path: "lib" }, "/etc/"],
  ])("a glob reads the folder that its pattern leads to: %o", ([input, folder]) => {
    expect(itemsOf(decoded(toolUse("c", "Glob", input)))[0].reads).toEqual([folder]);
  });

  test("a question's item has its answers, commas and all", () => {
    const options = [{ label: "Red, dark" }, { label: "Blue" }];
    const snapshot = decoded(
      toolUse("c", "AskUserQuestion", { questions: [{ question: "Which?", multiSelect: true, options }] }),
      toolResult("c", "Answered.", { tool_use_result: { answers: { "Which?": "Red, dark, Blue, or, else" } } }),
    );
    expect(itemsOf(snapshot)[0].questions).toEqual([{ text: "Which?", answers: ["Red, dark", "Blue", "or, else"] }]);
  });
});

describe("usage and limits", () => {
  test("an advisor's tokens are spent, and don't fill the context", async () => {
    const snapshot = live("advisor-context");
    expect(snapshot.info.context.used).toBe(110_560);
    expect(turnsOf(snapshot)[0].usage).toMatchObject({ inputTokens: 331_510, outputTokens: 990 });
    expect(turnsOf(await imported("advisor-usage"))[0].usage).toMatchObject({
      inputTokens: 52_200,
      outputTokens: 3100,
    });
  });

  test("a compaction leaves a smaller context, and its tokens are the turn's", () => {
    expect(live("context-after-compact").info.context).toEqual({ used: 9000, size: 200_000 });
    const snapshot = decoded(
      system("init"),
      system("compact_boundary"),
      result({
        usage: { input_tokens: 100, output_tokens: 10 },
        model_usage_since_last_result: { big: { inputTokens: 900, outputTokens: 60 } },
      }),
    );
    expect(turnsOf(snapshot)[0].usage).toEqual({ inputTokens: 900, outputTokens: 60 });
  });

  test("every window is listed, and a limit that is reached says so", () => {
    expect(live("rate-windows").info.rateLimits).toMatchObject([
      { name: "five_hour", usedPercent: 25 },
      { name: "seven_day", usedPercent: 61, resetsAt: 1_800_090_000_000 },
    ]);
    expect(live("rate-rejected").info.rateLimits).toMatchObject([{ name: "five_hour", reached: true }]);
    expect(itemsOf(live("usage-limit-wait"), "notice")[0].text).toContain("resets at 2027-01-15T09:00");
  });

  test("a failure has the result's errors, and its kind", () => {
    expect(turnsOf(live("result-errors"))[0].error.message).toBe("The session could not be saved.");
    const full = result({ is_error: true, result: "Too much.", terminal_reason: "prompt_too_long" });
    expect(turnsOf(decoded(system("init"), full))[0].error).toMatchObject({ kind: "context_full" });
  });
});

test("a new title is the session's, and a published change is no diagnostic", () => {
  expect(live("title-changed").info.title).toBe("Garden planner");
  expect(textsOf(live("change-published"))).toEqual(["Opened."]);
});

describe("a transcript", () => {
  test.for([
    ["second-compact", ["One", "Two", "Three", "Four", "Five"]],
    ["ide-context", ["Why is the total wrong?"]],
    ["goal-turn", ["/goal make the build green"]],
  ])("%s has the prompts that were typed", async ([name, prompts]) => {
    expect(promptsOf(await imported(name))).toEqual(prompts);
  });

  test("a command that only prints doesn't take the turn that a notification starts", async () => {
    const snapshot = await transcript(
      user("Hello"),
      assistant("Hi."),
      user("<command-name>/model</command-name>"),
      user("<local-command-stdout>Set.</local-command-stdout>"),
      user("<task-notification></task-notification>"),
      assistant("Noted."),
    );
    expect(turnsOf(snapshot).map(({ origin, items }) => [origin, items.length])).toEqual([
      ["user", 3],
      ["agent", 1],
    ]);
  });

  test("retries are notices, and a notice has no colour codes", async () => {
    const retries = itemsOf(await imported("retry-rows"), "notice");
    expect(retries[2].text).toBe("The model request failed (429 rate_limit_error). Retrying, attempt 3 of 10.");
    expect(itemsOf(await imported("notice-colours"), "notice")[0].text).toBe("/model\nNow using Small 1");
  });
});
