/** How the inspector draws what agents report, from sessions whose agent says what the test tells it to. */
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { command, factAgent } from "./inspector/facts.ts";
import { PHONE } from "./inspector/stage.ts";
import { eventually, useChromium } from "./inspector/tabs.ts";

const { serve, open } = useChromium();
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const status = "completed";

async function start(device = { viewport: { width: 1280, height: 1600 } }) {
  const { adapter, say, commands } = factAgent();
  const server = await serve({ agents: { facts: { adapter } } });
  const { id } = await server.client.start({ agent: "facts" });
  say({ type: "turn.start", origin: "user" });
  return { ...(await open(`${server.url}&session=${id}`, device)), say, commands };
}

test("two questions on a phone are both seen, Enter answers, and the transcript keeps all but a secret", async () => {
  const { page, say, commands, button, transcript } = await start(PHONE);
  const choices = ["Red", "Green", "Blue"].map((label) => ({ label }));
  const questions = [
    { id: "colour", text: "Which colour?", choices, multiple: false, freeText: true },
    { id: "word", text: "Your password?", choices: [], multiple: false, freeText: true, secret: true },
  ];
  say(
    { type: "item", id: "ask", kind: "tool", name: "ask", questions: questions.map(({ text }) => ({ text })) },
    {
      type: "request",
      id: "r",
      item: "ask",
      kind: "question",
      title: "Two things",
      questions,
      options: [{ id: "a", kind: "answer", label: "Answer" }],
    },
  );
  const secret = page.getByLabel("Your own answer to: Your password?");
  const isOnTop = (element) => {
    const { left, bottom } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + 8, bottom - 4));
  };
  for (const target of [page.getByRole("radio", { name: "Red" }), secret, button("Answer")]) {
    await eventually(() => target.evaluate(isOnTop)).toBe(true);
  }
  await page.getByRole("radio", { name: "Green" }).tap();
  await button("Answer").tap();
  await page.getByText("needs an answer").waitFor();
  expect(await secret.getAttribute("type")).toBe("password");
  await page.keyboard.type("hunter2");
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain("hunter2");
  await page.reload();
  expect([await page.getByRole("radio", { name: "Green" }).isChecked(), await secret.inputValue()]).toEqual([true, ""]);
  await secret.fill("hunter2");
  await page.keyboard.press("Enter");
  await eventually(() => commands.at(-1)).toMatchObject({ answers: { colour: ["Green"], word: ["hunter2"] } });
  say({ type: "request.end", id: "r", outcome: "answered" }, { type: "item.end", id: "ask", status });
  await eventually(() => transcript.innerText()).toMatch(
    /Which colour\?\s+Green\s+Your password\?\s+No answer was kept/,
  );
});

test("images, sources, notes, withdrawn messages, staged changes, usage by model and limits are drawn", async () => {
  const { page, say, transcript } = await start();
  const citations = [
    { url: "https://example.com/a", title: "A source" },
    { url: "javascript:alert(1)", title: "A trap" },
  ];
  const images = [{ type: "image", mediaType: "image/png", data: PIXEL }];
  const options = ["allow", "deny"].map((kind) => ({ id: kind, kind, label: kind }));
  const spent = { inputTokens: 10, outputTokens: 2 };
  say(
    { type: "info", rateLimits: [{ name: "five_hour", usedPercent: 42 }] },
    { type: "item", id: "shot", kind: "tool", name: "Screenshot", images, status },
    { type: "item", id: "old", kind: "assistant", text: "A first try", superseded: true, status },
    { type: "item", id: "note", kind: "assistant", text: "Looking around", progress: true, status },
    { type: "item", id: "new", kind: "assistant", text: "The answer", citations, status },
    { type: "item", id: "edit", kind: "fileChange", changes: [{ path: "a.ts" }], staged: true, status },
    { type: "item", id: "red", kind: "notice", level: "warning", text: "\u001b[31mMind this\u001b[0m" },
    {
      type: "item",
      id: "again",
      kind: "notice",
      level: "warning",
      code: "retry",
      text: '503 {"error":{"message":"Busy"}}',
    },
    { type: "turn", usage: spent, usageByModel: { large: spent, advisor: spent } },
  );
  await transcript.getByText("Retrying", { exact: true }).waitFor();
  expect(await page.locator(".notice").allInnerTexts()).toEqual(["Mind this", "503 Busy"]);
  await eventually(() => page.getByAltText("The result of Screenshot").evaluate((image) => image.naturalWidth)).toBe(1);
  expect(await page.getByRole("list", { name: "Sources" }).getByRole("link").allInnerTexts()).toEqual(["A source"]);
  expect(await page.locator(".progress-note").innerText()).toBe("Looking around");
  expect(await transcript.innerText()).toMatch(/held for review.*advisor: 10 in · 2 out/s);
  expect(await transcript.innerText()).not.toContain("A first try");
  await page.getByRole("button", { name: /Taken back/ }).click();
  await transcript.getByText("A first try").waitFor();
  expect(await page.locator(".meters").innerText()).toMatch(/Rate limit\s+42%/);

  const marks = { needsPerson: true, defaultDeny: true, nonBlocking: true };
  say({ type: "request", id: "r", kind: "approval", title: "Push", options, ...marks });
  expect(await page.locator(".request .primary").innerText()).toBe("deny");
  expect(await page.locator(".request h2").innerText()).toMatch(/only a person.*advises against.*works on meanwhile/);
  expect(await transcript.innerText()).not.toContain("Waiting for you");
});

test("output that was cut doesn't promise all of it", async () => {
  const { page, say, button, turns } = await start();
  const [item, output, ...rest] = command("seq", "seq", "line\n".repeat(10_000));
  say(item, { ...output, truncated: true }, ...rest, { type: "turn.end", status });
  await eventually(turns).toEqual([status]);
  await page.reload();
  await button("Load the part that was kept").waitFor();
  expect(await page.getByText("Load all").count()).toBe(0);
});

test("a wrong recording's error names the file and is dismissed, and a cut-off one neither spins nor waits", async () => {
  const { page, button } = await open((await serve()).url);
  const upload = (name, text) =>
    page
      .getByRole("navigation")
      .locator("input[type=file]")
      .setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await upload("notes.txt", "Words");
  expect(await page.getByRole("alert").innerText()).toContain("notes.txt can't be read as a recording");
  await button("Dismiss").click();
  expect(await page.getByRole("alert").count()).toBe(0);

  const lines = readFileSync(new URL("../test-fixtures/recordings/claude/edit.jsonl", import.meta.url), "utf8").split(
    "\n",
  );
  await upload("cut.jsonl", lines.slice(0, lines.findIndex((line) => line.includes("can_use_tool")) + 1).join("\n"));
  await page.getByText("not answered in this recording").waitFor();
  await page.getByText("The recording stops here").waitFor();
  expect(await page.locator("body").innerText()).not.toMatch(/wait(s|ing) for you/i);
  expect(await page.locator("body").evaluate((body) => body.getAnimations({ subtree: true }).length)).toBe(0);
});
