import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { replay } from "@turnwise/core";
import { readTranscript } from "@turnwise/core/node";
import { describe, expect, test } from "vitest";
import { wasAborted } from "../src/conversation/shell.ts";
import { omp, pi, piImporter } from "../src/index.ts";
import { blocks, call, END, itemsOf, reply, result, started } from "./wire.ts";

const path = (name) => fileURLToPath(new URL(`../../../test-fixtures/cases/omp/${name}.jsonl`, import.meta.url));
const played = (name) => replay(name.startsWith("pi") ? pi() : omp(), readFileSync(path(name), "utf8")).snapshot();
const imported = async (name) => (await readTranscript([piImporter], path(name))).snapshot();

const backgrounded = () =>
  started().out(
    call("c", "bash", { command: "make" }),
    result("c", "Backgrounded as job bg_1.", { async: { state: "running", jobId: "bg_1" } }),
  );

describe("later releases of OMP", () => {
  test.each([
    ["omp-wait-takes-result", { status: "completed", output: "built\n", exitCode: 0 }],
    ["omp-kill-by-write", { status: "interrupted", exitCode: null }],
  ])("%s ends the job", (name, command) => {
    expect(itemsOf(played(name), "command")).toMatchObject([command]);
    expect(played(name)).toMatchObject({ idle: true, diagnostics: [] });
  });

  test("a job's own exit code counts, however the job is fetched", () => {
    const job = { id: "bg_1", status: "failed", exitCode: 2, errorText: "broken\n" };
    const wire = backgrounded().out(result("r", "", { proc: { job } }, false, "read"));
    expect(wire.items("command")).toMatchObject([{ status: "failed", output: "broken\n", exitCode: 2 }]);
  });

  test("a run that has not yielded keeps its turn", () => {
    expect(played("omp-not-yielded").threads[0].turns).toMatchObject([
      { status: "completed", items: [{}, { text: "Half done." }, { text: "All done." }] },
    ]);
  });

  test("`session_settled` ends every wait", () => {
    expect(played("omp-session-settled")).toMatchObject({ idle: true, diagnostics: [] });
    const settled = { type: "session_settled" };
    for (const yielded of [true, false]) {
      const end = { ...END, isTerminal: false, yielded };
      expect(started().out(reply("Hm."), end, settled).snapshot().idle).toBe(true);
      const wire = backgrounded().out(end, settled);
      expect(wire.snapshot().idle).toBe(true);
      expect(wire.items("command")).toMatchObject([{ resultUnknown: true }]);
    }
  });
});

describe("a failed model call", () => {
  test.each(["pi-responses-status", "pi-gemini-status"])("%s is rate_limited", (name) => {
    expect(played(name).threads[0].turns[0].error).toMatchObject({ code: "rate_limited", status: 429 });
  });

  test.each([
    [{ errorMessage: 'mock API error (401): {"message":"Bad key."}' }, { code: "auth_required", status: 401 }],
    [{ errorMessage: "400 prompt is too long: 9 tokens" }, { kind: "context_full" }],
    [{ errorMessage: "Throttling error: slow down" }, { code: "rate_limited" }],
    [{ errorMessage: "Provider finish_reason: content_filter" }, { kind: "refusal" }],
    [{ errorMessage: "Not this.", rawStopReason: "refusal" }, { kind: "refusal" }],
  ])("%j is %j", (fields, error) => {
    const wire = started("pi").out(reply([], { stopReason: "error", ...fields }), { type: "agent_settled" });
    expect(wire.turns()[0].error).toMatchObject(error);
  });
});

describe("spending", () => {
  test("an import counts its compactions", async () => {
    const { info, threads } = await imported("pi-compaction-cost");
    expect(info.costUsd).toBe(2);
    expect(threads[0].turns[0].usage).toMatchObject({ inputTokens: 90_100, costUsd: 1.75 });
  });

  test("is reported as it arrives, by model, with compactions and side calls", () => {
    const usage = { input: 10, output: 1, cost: { total: 0.5 } };
    const wire = started("pi").out(reply("Hi.", { provider: "a", model: "big", usage }));
    expect(wire.snapshot().info.costUsd).toBe(0.5);
    wire.out(
      { type: "compaction_start", reason: "threshold" },
      { type: "compaction_end", result: { summary: "Short.", usage } },
      { type: "entry_appended", entry: { type: "usage", provider: "a", model: "small", usage } },
      { type: "agent_settled" },
    );
    expect(wire.snapshot().info.costUsd).toBe(1.5);
    expect(wire.turns()[0].usageByModel).toMatchObject({
      "a/big": { inputTokens: 20 },
      "a/small": { inputTokens: 10 },
    });
  });
});

test("a call that failed by itself stays failed before an abort", async () => {
  expect(itemsOf(await imported("pi-failure-before-abort"), "fileChange")).toMatchObject([{ status: "failed" }]);
  expect(wasAborted("Could not find the text in aborted.ts.", "pi", "edit")).toBe(false);
  expect(wasAborted("Working directory does not exist: /x", "omp", "bash")).toBe(false);
  expect(wasAborted("Operation aborted", "pi", "read")).toBe(true);
});

describe("a tool's item", () => {
  test("has the images of its result, and a question with its answer", () => {
    const picture = result("r", "", {}, false, "read");
    picture.result.content = [...blocks("A dot."), { type: "image", data: "AAAA", mimeType: "image/png" }];
    const wire = started().out(
      call("r", "read", { path: "dot.png" }),
      picture,
      call("q", "ask", { questions: [{ id: "c", question: "Colour?" }] }),
      result("q", "User selected: Red", { selectedOptions: ["Red"] }, false, "ask"),
    );
    expect(wire.items("tool")).toMatchObject([
      { output: "A dot.", images: [{ mediaType: "image/png", data: "AAAA" }] },
      { questions: [{ text: "Colour?", answers: ["Red"] }] },
    ]);
  });

  test.each([
    ["omp", "read", { path: ".env:1-5:raw" }, { reads: [".env"] }],
    ["omp", "read", { path: "@/etc/hosts; file:///a%20b" }, { reads: ["/etc/hosts", "/a b"] }],
    ["omp", "read", { path: "www.example.com/a" }, { fetches: ["https://www.example.com/a"] }],
    ["omp", "read", { path: "skill://review" }, {}],
    ["omp", "glob", { path: "src/**/*.ts; *.md" }, { reads: ["src", "."] }],
    ["omp", "web_search", { query: "x" }, { fetches: [] }],
    ["pi", "read", { path: "@notes:1.txt" }, { reads: ["notes:1.txt"] }],
    ["pi", "ls", {}, { reads: ["."] }],
  ])("%s's %s of %j has %j", (agent, name, input, sources) => {
    const [{ reads, fetches }] = started(agent)
      .out(call("c", name, input))
      .items("tool");
    expect({ reads, fetches }).toEqual(sources);
  });
});

test("an edit names where it moves a file before it runs", () => {
  const wire = started().out(call("c", "edit", { input: "[a.ts#1A2B]\nMV ../b.ts\n[c.ts#3C4D]\nREM" }));
  expect(wire.items("fileChange")[0].changes).toEqual([
    { path: "a.ts", operation: "move", movedTo: "../b.ts" },
    { path: "c.ts" },
  ]);
});

test.each([
  [
    { type: "command_output", text: "Compaction complete. Tokens: 900 -> 90 (saved 810)." },
    { status: "completed", tokensAfter: 90 },
  ],
  [{ type: "command_output", text: "Compaction failed: no model" }, { status: "failed" }],
])("`/compact` as a prompt runs until %j", (output, compaction) => {
  const wire = started()
    .out(END)
    .in({ id: "p2", type: "prompt", message: "/compact the tests" })
    .out({ id: "p2", type: "response", command: "prompt", success: true, data: { agentInvoked: false } });
  expect(wire.turns()[1].status).toBe("running");
  expect(wire.out(output).turns()[1]).toMatchObject({
    status: "completed",
    items: [{}, compaction, { kind: "notice" }],
  });
});

test("what the provider did by itself is shown", () => {
  const served = (block) => ({ type: "anthropicServerTool", block });
  const found = [{ type: "web_search_result", url: "https://example.com/", title: "Example" }];
  const wire = started().out(
    reply([
      { type: "fallback", from: { model: "a" }, to: { model: "b" } },
      served({ type: "server_tool_use", id: "s", name: "web_search", input: { query: "x" } }),
      served({ type: "web_search_tool_result", tool_use_id: "s", content: found }),
      { type: "image", data: "AAAA", mimeType: "image/png" },
    ]),
  );
  expect(wire.turns()[0].items.slice(1)).toMatchObject([
    { kind: "notice", text: "Falling back from a to b" },
    { name: "web_search", status: "completed", citations: [{ url: "https://example.com/", title: "Example" }] },
    { status: "completed", images: [{ data: "AAAA" }] },
  ]);
});
