import { expect, test } from "vitest";
import { block, call, patch, say, text, turn, update } from "./frames.ts";

const V2 = { version: 2 };

test("a turn has one item for its plan, which each update replaces", () => {
  const plan = (...statuses) => update("plan", { entries: statuses.map((status, i) => ({ content: `${i}`, status })) });
  expect(turn([plan("pending", "pending"), plan("completed", "in_progress", "cancelled")]).items).toMatchObject([
    {
      kind: "plan",
      steps: [
        { text: "0", status: "completed" },
        { text: "1", status: "running" },
      ],
    },
  ]);
});

test("a notice does not split a message", () => {
  const notice = update("notice", { severity: "warning", title: "Slow", description: "Retrying" });
  expect(turn([say("A"), notice, say("B")]).items).toMatchObject([
    { text: "AB" },
    { kind: "notice", level: "warning", text: "Slow\nRetrying" },
  ]);
});

test("a compaction gets the summary that was streamed", () => {
  const chunk = (words) => update("compaction_summary_chunk", { compactionId: "k", content: text(words) });
  const status = (value) => update("compaction_update", { compactionId: "k", status: value });
  expect(turn([status("in_progress"), chunk("So "), chunk("far"), status("completed")]).items).toMatchObject([
    { kind: "compaction", status: "completed", summary: "So far" },
  ]);
});

test("content that is not text is kept as Markdown", () => {
  const link = update("agent_message_chunk", { content: { type: "resource_link", name: "a", uri: "file:///a" } });
  expect(turn([say("See "), link]).items).toMatchObject([{ text: "See [a](file:///a)" }]);
});

test.each([
  [{ name: "mcp__docs__search", rawInput: { q: 1 } }],
  [{ kind: "execute", title: "search", rawInput: { server: "docs", tool: "search", arguments: { q: 1 } } }],
  [{ title: "search (docs MCP Server)", rawInput: { q: 1 } }],
])("an MCP call names its tool and server: %j", (fields) => {
  expect(turn([call(fields), patch({ status: "completed", content: [block("Found")] })]).items).toMatchObject([
    { kind: "tool", name: "search", server: "docs", input: { q: 1 }, output: "Found" },
  ]);
});

test("a write to a device is a call of that tool", () => {
  const rawInput = { path: "xd://github", content: "{}" };
  expect(turn([call({ kind: "execute", title: "Open an issue", rawInput })]).items).toMatchObject([
    { kind: "tool", name: "github" },
  ]);
});

test("a failed tool has an error and no output", () => {
  const [item] = turn([call({ kind: "read", title: "Read a" }), patch({ status: "failed", rawOutput: "Gone" })]).items;
  expect(item).toMatchObject({ name: "read", title: "Read a", status: "failed", error: "Gone" });
  expect(item).not.toHaveProperty("output");
});

test.each([
  [null, "add"],
  ["", "add"],
  ["old\n", "update"],
])("a diff from %j is an %s", (oldText, operation) => {
  const content = [{ type: "diff", path: "/p/a", oldText, newText: "new\n" }];
  expect(turn([call({ kind: "edit", status: "completed", content })]).items).toMatchObject([
    { changes: [{ path: "/p/a", operation, diff: expect.stringContaining("\n+new\n") }] },
  ]);
});

test("a move has both paths", () => {
  const locations = [{ path: "/p/a" }, { path: "/p/b" }];
  expect(turn([call({ kind: "move", status: "completed", locations })]).items).toMatchObject([
    { changes: [{ path: "/p/a", operation: "move", movedTo: "/p/b" }] },
  ]);
});

test("version 2's one patch is split by file", () => {
  const sections = ["diff --git /p/a /p/a\n+a\n", "diff --git /p/b /p/b\n-b\n"];
  const changes = [
    { operation: "add", path: "/p/a" },
    { operation: "delete", path: "/p/b" },
  ];
  const content = [{ type: "diff", changes, patch: { format: "git_patch", text: sections.join("") } }];
  expect(turn([patch({ kind: "edit", status: "completed", content })], V2).items[0].changes).toEqual(
    changes.map((change, i) => ({ ...change, diff: sections[i] })),
  );
});

test("version 2's content chunks add up", () => {
  const chunk = (words) => update("tool_call_content_chunk", { toolCallId: "c", content: block(words) });
  const { items } = turn([patch({ kind: "fetch" }), chunk("A"), chunk("B"), patch({ status: "completed" })], V2);
  expect(items).toMatchObject([{ output: "A\nB" }]);
});

test("`__proto__` is just an id", () => {
  const id = "__proto__";
  const { items } = turn([say("A", id), call({ kind: "read" }, id), patch({ status: "completed" }, id)]);
  expect(items).toMatchObject([{ text: "A" }, { kind: "tool", status: "completed" }]);
});
