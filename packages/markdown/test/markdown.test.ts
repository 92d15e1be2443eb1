import { toMarkdown } from "@turnwise/markdown";
import { describeItem } from "@turnwise/markdown/text";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";

const base = { id: "x", status: "completed", startedAt: 0 };
const shell = { kind: "command", command: "ls", output: "", exitCode: null, truncated: false, background: false };
const image = { type: "image", mediaType: "image/png", data: "cG5n" };

function snapshotOf(items, turn = {}, rest = {}) {
  const turns = [{ ...base, origin: "user", items: items.map((item) => ({ ...base, ...item })), ...turn }];
  return { info: { agent: "fake", cwd: "/" }, threads: [{ id: "root", turns }], ...rest };
}
const html = (...given) => new MarkdownIt({ html: true }).render(toMarkdown(...given));

test("colour codes between backticks don't close a fence", () => {
  const output = "`\x1b[31m`\x1b[0m`\n<script>alert(1)</script>";
  expect(html(snapshotOf([{ ...shell, output }]))).toContain(
    "<code>```\n&lt;script&gt;alert(1)&lt;/script&gt;\n</code>",
  );
});

test("no text in any field becomes HTML, an image or a link's definition", () => {
  const pieces = [
    "`",
    "```",
    "\x1b[0m",
    "\0",
    "\r",
    "\n",
    "\n\n",
    "    ",
    "<img src=x>",
    "![](x)",
    "[a]: x",
    "~~~",
    "\\",
    ">",
  ];
  const hostile = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((list) => list.join(""));
  const property = fc.property(hostile, (text) => {
    const denied = { status: "declined", verdict: { decision: "deny", by: "app", user: text, reason: text } };
    const items = [
      { kind: "user", text, attachments: [{ ...image, data: `)${text}` }] },
      { kind: "assistant", text, citations: [{ title: text, url: text }] },
      { ...shell, command: text, output: text, ...denied },
      { kind: "tool", name: text, server: text, input: text, output: text },
      { kind: "tool", name: "ask", questions: [{ text, answers: [text] }] },
      { kind: "fileChange", changes: [{ path: text, diff: text }] },
      { kind: "compaction", summary: text },
    ];
    const unsent = [{ parts: [{ type: "text", text }], error: { message: text } }];
    const page = html(snapshotOf(items, { agent: text, output: text }, { unsent }), { images: true });
    expect(page).not.toContain("<img");
    expect(page).toContain("<strong>Not sent</strong>");
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
});

test("shows verdicts, answers, unknown results, typed answers and unsent prompts", () => {
  const items = [
    { ...shell, status: "declined", verdict: { decision: "deny", by: "policy", reason: "Too risky" } },
    { ...shell, resultUnknown: true, verdict: { decision: "allow", by: "app", user: "u7" } },
    { kind: "tool", name: "ask", questions: [{ text: "Which?", answers: ["A", "B"] }] },
  ];
  const unsent = [{ parts: [{ type: "text", text: "And then" }], error: { message: "It closed." } }];
  const markdown = toMarkdown(snapshotOf(items, { output: { ok: true } }, { unsent }));
  for (const text of [
    "**Command** (denied by the policy)",
    "Reason: Too risky",
    "**Command** (result unknown, allowed by u7)",
    "- Which? → A, B",
    '**Output**\n\n```json\n{\n  "ok": true\n}',
    "**Not sent** (It closed.)\n\n> And then",
  ]) {
    expect(markdown).toContain(text);
  }
  expect(describeItem({ ...base, ...items[0] })).toEqual({
    title: "$ ls",
    notes: ["denied by the policy"],
    body: ["Too risky"],
  });
});

test("counts images, and embeds them on request", () => {
  const snapshot = snapshotOf([{ kind: "tool", name: "shot", images: [image] }]);
  expect(html(snapshot)).toMatch(/\(1 image\)(?!.*<img)/s);
  expect(html(snapshot, { images: true })).toContain('<img src="data:image/png;base64,cG5n"');
});
