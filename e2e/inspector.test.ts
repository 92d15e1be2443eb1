/** The real Claude Code, driven through the inspector in Chromium. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "@turnwise/client";
import { gate } from "@turnwise/testkit";
import type { Browser } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchChromium } from "./browser.ts";
import { buildPage } from "./inspector/build-page.ts";
import { PHONE, type Stage, startStage, TOKEN } from "./inspector/stage.ts";

let browser: Browser, assets: string, stage: Stage;

beforeAll(async () => {
  [assets, browser] = await Promise.all([buildPage(), launchChromium()]);
});
afterEach(async () => {
  await stage.close();
  expect(stage.faults).toEqual([]);
});
afterAll(async () => {
  await browser?.close();
  rmSync(assets, { recursive: true });
});

async function start(options) {
  stage = await startStage(browser, assets, options);
  return stage;
}

const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const items = (kind) => stage.page.locator(`article[data-kind="${kind}"]`);
const texts = (kind) => items(kind).locator(".markdown, .prompt").allInnerTexts();
const turns = () => stage.page.locator(".turn-end").evaluateAll((ends) => ends.map((end) => end.dataset.status));
const button = (name) => stage.page.getByRole("button", { name, exact: true });
const composer = () => stage.page.getByRole("textbox", { name: "Prompt" });
const spinners = (within) => within.evaluate((element) => element.getAnimations({ subtree: true }).length);
const words = (count) => Array.from({ length: count }, (_, index) => `word${index} `);

test("a background subagent keeps spinning after its parent's turn ends, until it is done", async () => {
  const { page, model, tools, begin } = await start();
  const work = gate();
  const launch = tools.subagent({ description: "Count the files", prompt: "Count them all.", background: true });
  model.script("Delegate", { calls: [launch] }, "It is under way.", "The count is in.");
  model.script("Count them all", { calls: [tools.shell("echo 42")] }, { before: work, text: "There are 42." });
  await begin("Delegate the count");
  await work.reached;
  await eventually(turns).toEqual(["completed"]);

  const timeline = page.getByRole("region", { name: "Timeline" });
  expect(await spinners(items("subagent"))).toBe(1);
  expect(await spinners(timeline)).toBe(1);
  await timeline.locator('.run[data-status="running"] .run-alone').waitFor();
  expect(await page.locator(".state").innerText()).toBe("working");

  await page.getByRole("link", { name: "Count the files" }).click();
  await eventually(() => items("command").locator(".output").allInnerTexts()).toEqual(["42"]);
  await page.reload();
  await eventually(turns).toEqual(["running"]);
  expect(await spinners(page.getByRole("region", { name: "Subagent" }))).toBe(1);

  work.open();
  await eventually(() => texts("assistant")).toEqual(["There are 42."]);
  await button("Back").click();
  await eventually(turns).toEqual(["completed", "completed"]);
  await eventually(() => texts("assistant")).toEqual(["It is under way.", "The count is in."]);
  await eventually(() => items("subagent").innerText()).toContain("There are 42.");
  await page.getByText("The agent went on by itself").waitFor();
  await eventually(() => spinners(page.locator("body"))).toBe(0);
});

test("a subagent is stopped from its card", async () => {
  const { model, tools, begin } = await start();
  const work = gate();
  const launch = tools.subagent({ description: "Watch", prompt: "Watch for ever.", background: true });
  model.script("Delegate", { calls: [launch] }, "It is under way.", "It was stopped.");
  model.script("Watch for ever", { before: work });
  await begin("Delegate it");
  await work.reached;
  await eventually(turns).toEqual(["completed"]);
  await button("Stop Watch").click();
  await eventually(() => items("subagent").getAttribute("data-status")).toBe("interrupted");
  expect(await spinners(items("subagent"))).toBe(0);
});

test("an approval is allowed after a reload, and another is denied with a reason", async () => {
  const { page, model, tools, sandbox, begin } = await start();
  const first = "touch one && printf '\\033[31mred\\033[0m plain' && exit 3";
  model.script(
    "Make",
    { calls: [tools.shell(first)] },
    { calls: [tools.write(join(sandbox.cwd, "two"), "new line\n")] },
    "Done.",
  );
  await begin("Make two files");
  const approval = page.getByRole("region", { name: "Approval" });
  await approval.waitFor();
  await page.getByRole("navigation", { name: "Sessions" }).getByText("waits for you").waitFor();
  await page.reload();
  expect(await approval.innerText()).toContain(first);
  expect(existsSync(join(sandbox.cwd, "one"))).toBe(false);
  await button("Allow").click();

  await approval.locator('.diff-line[data-kind="add"]', { hasText: "new line" }).waitFor();
  await approval.getByRole("textbox").fill("One is enough");
  await button("Deny").click();
  await eventually(turns).toEqual(["completed"]);

  expect([existsSync(join(sandbox.cwd, "one")), existsSync(join(sandbox.cwd, "two"))]).toEqual([true, false]);
  expect(model.requests.flatMap(({ messages }) => messages).some(({ text }) => text.includes("One is enough"))).toBe(
    true,
  );
  expect(await items("fileChange").getAttribute("data-status")).toBe("declined");
  expect(await items("command").locator(".tag").allInnerTexts()).toEqual(["exit 3"]);
  expect(await items("command").locator(".output").innerText()).toBe("red plain");
  const colors = await page
    .locator(".output span")
    .evaluateAll((runs) => runs.map((run) => getComputedStyle(run).color));
  expect(new Set(colors).size).toBe(2);
  expect(await approval.count()).toBe(0);
});

test("a reload in mid-stream loses and repeats nothing", async () => {
  const { page, model, begin } = await start();
  const end = gate();
  model.script("Count", { text: words(400), chunkMs: 25, hold: end });
  await begin("Count aloud");
  await page.getByText("word5 ").waitFor();
  await composer().fill("an unsent draft");
  for (let reloads = 0; reloads < 3; reloads++) {
    await page.reload();
    await page.getByText("word5 ").waitFor();
    const [shown, ...others] = await texts("assistant");
    expect(words(400).join("").startsWith(shown)).toBe(true);
    expect(others).toEqual([]);
  }
  // Until the message ends, the page has nothing but the deltas to go by.
  await eventually(() => texts("assistant")).toEqual([words(400).join("").trim()]);
  expect(await turns()).toEqual(["running"]);
  end.open();
  await eventually(turns).toEqual(["completed"]);
  await eventually(() => texts("assistant")).toEqual([words(400).join("").trim()]);
  await eventually(() => texts("user")).toEqual(["Count aloud"]);
  expect(await composer().inputValue()).toBe("an unsent draft");
});

test.each(["SIGTERM", "SIGKILL"])("a server restart by %s in mid-stream loses and repeats nothing", async (signal) => {
  const { page, model, begin, stopServer, startServer, url } = await start();
  model.script("Greet", "Hello.");
  model.script("Count", { text: words(2000), chunkMs: 25, hold: gate() });
  model.script("Carry on", "Carrying on.");
  await begin("Greet me");
  await eventually(turns).toEqual(["completed"]);
  await composer().fill("Count aloud");
  await composer().press("Enter");
  await page.getByText("word20 ").waitFor();

  await stopServer(signal);
  await page.getByText("Reconnecting").waitFor();
  const [, seen] = await texts("assistant");
  await startServer();
  await eventually(turns).toEqual(["completed", "interrupted"]);
  const id = new URLSearchParams(new URL(page.url()).hash.slice(1)).get("session");
  const stored = await createClient({ url: new URL(url).origin, token: TOKEN }).open(id);
  stored.detach();
  const kept = stored.state.thread().turns[1].items.at(-1).text.trim();
  await eventually(() => texts("assistant")).toEqual(["Hello.", kept]);
  expect(kept.startsWith(seen)).toBe(true);
  expect(words(2000).join("").startsWith(kept)).toBe(true);
  await eventually(() => spinners(page.locator("body"))).toBe(0);

  await button("Resume").click();
  await composer().fill("Carry on");
  await composer().press("Enter");
  const expected = { users: ["Greet me", "Count aloud", "Carry on"], replies: ["Hello.", kept, "Carrying on."] };
  const shown = async () => ({ users: await texts("user"), replies: await texts("assistant") });
  await eventually(shown).toEqual(expected);
  await page.reload();
  await eventually(shown).toEqual(expected);
  expect(model.requests.findLast(({ script }) => script === "Carry on").messages.map(({ text }) => text)).toContain(
    "Hello.",
  );
});

test("HTML, scripts and javascript: links from the agent stay text, and remote images don't load", async () => {
  const { page, model, tools, begin, requests, url } = await start({
    context: { viewport: { width: 1280, height: 1600 } },
  });
  const html = `<img src="${model.url}/pixel.png" onerror="window.ran=1"><script>window.ran=1</script>`;
  const reply = [
    html,
    '<a href="javascript:window.ran=1">raw link</a> <iframe srcdoc="x"></iframe> <style>body{display:none}</style>',
    "[script link](javascript:window.ran=1) [disguised](JaVa&#x53;cript:window.ran=1) <javascript:window.ran=1>",
    "[data link](data:text/html,x) [relative](/api/sessions) [route](#token=other) [bare](//localhost/x)",
    `![remote](${model.url}/remote.png) ![by name][name]\n\n[name]: ${model.url}/named.png`,
    `[**real** link](${model.url}/docs)`,
  ].join("\n\n");
  const launch = tools.subagent({ description: html, prompt: "Echo it back.", background: false });
  model.script("Show", { reasoning: reply, calls: [tools.shell(`echo '${html}'`)] }, { calls: [launch] }, reply);
  model.script("Echo it back", reply);
  await begin(`Show ${html}`);
  await eventually(turns).toEqual(["completed"]);
  const message = items("assistant");
  await message.getByRole("link", { name: "real link" }).waitFor();

  expect(await message.innerText()).toContain(html);
  expect(await message.innerText()).toContain('<a href="javascript:window.ran=1">raw link</a>');
  expect(await items("command").locator(".output").innerText()).toBe(html);
  expect(await message.locator("a").evaluateAll((links) => links.map((link) => [link.href, link.rel]))).toEqual(
    ["pixel.png", "remote.png", "named.png", "docs"].map((path) => [`${model.url}/${path}`, "noopener noreferrer"]),
  );
  await message.getByText("script link").click();
  await message.getByText("disguised").click();
  await items("reasoning").getByRole("button").click();
  await items("reasoning").getByText("script link").waitFor();
  expect(await page.locator("#root :is(script, iframe, style, img:not([src='icon.svg']))").count()).toBe(0);
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(new Set(requests.map((request) => new URL(request).origin))).toEqual(new Set([new URL(url).origin]));
  expect([page.url(), ...requests].filter((address) => address.includes(TOKEN))).toEqual([]);
});

test("prompts are queued, withdrawn and steered, and a turn is stopped", async () => {
  const { page, model, tools, begin } = await start();
  const [first, stall] = [gate(), gate()];
  model.script("Begin", { before: first, calls: [tools.shell("echo step")] });
  model.script("Change course", "Course changed.");
  model.script("Afterwards", { text: "Stalling", hold: stall });
  await begin("Begin the work");
  await first.reached;
  for (const text of ["Never mind", "Afterwards, stall"]) {
    await composer().fill(text);
    await button("Queue").click();
  }
  const queue = page.getByRole("list", { name: "Queued prompts" }).getByRole("listitem");
  await queue.filter({ hasText: "Never mind" }).getByRole("button").click();
  await composer().fill("Change course");
  await button("Steer").click();
  await eventually(() => queue.locator(".line-text").allInnerTexts()).toEqual(["Afterwards, stall", "Change course"]);
  first.open();

  await eventually(() => texts("assistant")).toEqual(["Course changed.", "Stalling"]);
  await button("Stop").click();
  await eventually(turns).toEqual(["completed", "interrupted"]);
  await eventually(() => texts("user")).toEqual(["Begin the work", "Change course", "Afterwards, stall"]);
  expect(await page.getByRole("alert").count()).toBe(0);
  expect(await page.locator(".meters").innerText()).toMatch(
    /Tokens\s+\d+ in · \d+ out\s+Cost\s+<?\$0\.\d+\s+Context\s+\d+ of \d+[kM]/,
  );
});

test("the keyboard alone starts a session, answers a question, runs a slash command and finds the session", async () => {
  const { page, model, tools } = await start();
  const { keyboard } = page;
  const tabTo = async (target, key = "Tab") => {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(30);
      await keyboard.press(key);
    }
  };
  model.script(
    "Choose",
    { calls: [tools.question({ text: "Which colour?", choices: ["Red", "Blue"] })] },
    "Blue it is.",
  );
  await tabTo(composer());
  await tabTo(button("Skip to the prompt"), "Shift+Tab");
  await keyboard.press("Enter");
  await keyboard.type("Choose a colour");
  await keyboard.press("Shift+Enter");
  await keyboard.type("for the shed");
  await keyboard.press("Enter");

  await tabTo(page.getByRole("region", { name: "Question" }).getByRole("textbox"), "Shift+Tab");
  await tabTo(page.getByRole("radio", { name: /Blue/ }), "Shift+Tab");
  await keyboard.press("Space");
  await tabTo(page.locator(".request .primary"));
  await keyboard.press("Enter");
  await eventually(turns).toEqual(["completed"]);
  await eventually(() => texts("user")).toEqual(["Choose a colour\nfor the shed"]);
  expect(model.requests.flatMap(({ messages }) => messages).find(({ role }) => role === "tool").text).toContain(
    '"Blue"',
  );

  await keyboard.type("/compa");
  await page.getByRole("option", { name: /^\/compact/, selected: true }).waitFor();
  await keyboard.press("Tab");
  expect(await composer().inputValue()).toBe("/compact ");
  await keyboard.press("Enter");
  await page.getByText("Compacted the context").waitFor();

  const list = page.getByRole("navigation", { name: "Sessions" });
  await keyboard.press("Control+k");
  await keyboard.type("nowhere");
  await list.getByText("No session matches.").waitFor();
  await keyboard.press("Control+a");
  await keyboard.type("shed");
  await tabTo(list.getByRole("link", { name: /Choose a colour/ }));
});

test("an image goes with a prompt, and a session is forked and deleted", async () => {
  const { page, model, begin } = await start();
  model.script("Describe", "A page.");
  model.script("In the fork", "Forked.");
  const picker = page.getByRole("main").locator("input[type=file]");
  await picker.setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("words") });
  expect(await page.getByRole("alert").innerText()).toContain("notes.txt is not a PNG");
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 40 } });
  await picker.setInputFiles({ name: "page.png", mimeType: "image/png", buffer });
  await button("Remove image 1").waitFor();
  await begin("Describe this");
  await eventually(turns).toEqual(["completed"]);
  expect(await items("user").locator("img").getAttribute("src")).toBe(
    `data:image/png;base64,${buffer.toString("base64")}`,
  );

  const original = page.url();
  const entries = page.locator(".entry");
  await button("Details and actions").click();
  await button("Fork").click();
  await page.waitForURL((url) => url.href !== original);
  await eventually(() => entries.count()).toBe(2);
  await composer().fill("In the fork");
  await composer().press("Enter");
  await eventually(() => texts("assistant")).toEqual(["A page.", "Forked."]);

  page.once("dialog", (dialog) => dialog.accept());
  await button("Details and actions").click();
  await button("Delete").click();
  await eventually(() => entries.count()).toBe(1);
  await entries.click();
  await eventually(() => texts("assistant")).toEqual(["A page."]);
});

test("on a phone, nothing overflows, and an approval and the session list are within reach", async () => {
  const { page, model, tools, sandbox, begin } = await start({ context: PHONE, demo: { prompt: "Try me" } });
  expect(await composer().inputValue()).toBe("Try me");
  await page.getByText("The model is scripted").waitFor();
  const long = "x".repeat(300);
  const table = `| a | b |\n| - | - |\n| ${long} | ${long} |\n\n\`\`\`\n${long}\n\`\`\`\n\n${long}`;
  model.script("Try", { calls: [tools.shell(`echo ${long} | tee out`)] }, table);
  const overflow = () =>
    page.evaluate(
      () =>
        [...document.querySelectorAll("html, .main, .transcript, .dock")].filter(
          (box) => box.scrollWidth > box.clientWidth,
        ).length,
    );

  await begin(`Try ${long}`);
  const { x, y, width, height } = await button("Allow").boundingBox();
  expect(x + width <= PHONE.viewport.width && y + height <= PHONE.viewport.height && height >= 36).toBe(true);
  expect(await overflow()).toBe(0);
  await button("Allow").tap();
  await eventually(turns).toEqual(["completed"]);
  expect(readFileSync(join(sandbox.cwd, "out"), "utf8")).toBe(`${long}\n`);
  expect(await overflow()).toBe(0);

  const list = page.getByRole("navigation", { name: "Sessions" });
  expect(await list.isVisible()).toBe(false);
  await button("Show sessions").tap();
  await list.getByRole("link", { name: /^Try/ }).tap();
  await list.waitFor({ state: "hidden" });
  await button("Details and actions").tap();
  await page.getByText("Input tokens").waitFor();
  await button("Close session").tap();
  await page.getByText("This session is closed.").waitFor();
});
