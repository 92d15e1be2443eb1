/** The inspector in Chromium on sessions that need no agent: long ones, odd ones and recordings. */
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { claude } from "@turnwise/adapter-claude";
import type { Store } from "@turnwise/core/store";
import { openSqliteStore } from "@turnwise/store-sqlite";
import axe from "axe-core";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { type Inspector, serveInspector } from "../packages/cli/src/web/serve.ts";
import { launchChromium } from "./browser.ts";
import { buildPage } from "./inspector/build-page.ts";
import { command, EVERY_KIND, openFactSession, prompt, storeLongSession } from "./inspector/facts.ts";

let assets: string, browser: Browser, store: Store, served: Inspector, long: string, page: Page, faults: string[];

beforeAll(async () => {
  [assets, browser, store] = await Promise.all([buildPage(), launchChromium(), openSqliteStore({ path: ":memory:" })]);
  const options = { store, agents: {}, cwds: [], port: 0, open: false, assets, adapterFor: () => claude() };
  served = await serveInspector({ ...options, print: () => {} });
  long = await storeLongSession(store, 10_000);
});
beforeEach(async () => {
  page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
  page.setDefaultTimeout(60_000);
  faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
});
afterEach(async () => {
  await page.close();
  expect(faults).toEqual([]);
});
afterAll(async () => {
  await browser?.close();
  await served?.close();
  await store?.close();
  rmSync(assets, { recursive: true });
});

const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const transcript = () => page.getByRole("region", { name: "Transcript" });
const elements = () => page.evaluate(() => document.getElementsByTagName("*").length);
const spinners = () => page.getByRole("main").evaluate((main) => main.getAnimations({ subtree: true }).length);
const fromEnd = () => transcript().evaluate((box) => Math.round(box.scrollHeight - box.scrollTop - box.clientHeight));

async function live() {
  const { session, say } = await openFactSession(store);
  onTestFinished(() => session.close());
  say(...prompt("p", "Go"));
  await page.goto(`${served.url}&session=${session.id}`);
  await transcript().waitFor();
  return say;
}

test("a session of 10,000 items opens at its end and scrolls to its start, with a bounded DOM", async () => {
  await page.goto(`${served.url}&session=${long}`);
  await transcript().getByText("Reply 1000:").waitFor();
  await eventually(fromEnd).toBe(0);
  await page.getByRole("heading", { name: "Prompt 1", exact: true }).waitFor();

  let most = 0;
  while ((await transcript().getByText("Prompt 1", { exact: true }).count()) === 0) {
    await transcript().evaluate((box) => new Promise((done) => requestAnimationFrame(done, box.scrollTo(0, 0))));
    most = Math.max(most, await elements());
  }
  expect(most).toBeLessThan(1500);
  await page.getByText("of 1,000 turns").waitFor();

  await page.getByRole("button", { name: "Latest" }).click();
  await transcript().getByText("Reply 1000:").waitFor();
  await page.getByRole("button", { name: "Prompt 992", exact: true }).click();
  await transcript().getByText("Prompt 992", { exact: true }).waitFor();
  expect(await elements()).toBeLessThan(1500);
});

test("an earlier page arrives without moving what is being read", async () => {
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route(/before=/, async (route) => route.continue(await held));
  await page.goto(`${served.url}&session=${long}`);
  await transcript().getByText("Reply 1000:").waitFor();
  await transcript().press("Home");
  await eventually(() => transcript().evaluate((box) => box.scrollTop)).toBe(0);
  const read = transcript().getByText("Prompt 977", { exact: true });
  await read.waitFor();
  const top = async () => Math.round((await read.boundingBox()).y);
  const before = await top();
  release();
  await page.getByText("the last 50 turns").waitFor();
  await eventually(async () => Math.abs((await top()) - before)).toBeLessThan(2);
});

test("a link to a subagent that is several pages back loads it", async () => {
  await page.goto(`${served.url}&session=${long}&thread=thread-child-930`);
  await transcript().getByText("Report 930").waitFor();
  await page.getByRole("button", { name: "Back" }).click();
  await transcript().getByText("Prompt 930", { exact: true }).waitFor();
});

test("live output is followed until the reader scrolls up", async () => {
  const say = await live();
  const more = (from) =>
    say(...Array.from({ length: 30 }, (_, i) => command(`c${from + i}`, "true", `line ${from + i}`)).flat());
  more(0);
  say(
    { type: "item", id: "build", kind: "command", command: "build" },
    { type: "output", id: "build", mode: "append", text: "10%" },
  );
  await transcript().getByText("10%").waitFor();
  say({ type: "output", id: "build", mode: "append", text: "\r\x1b[32m90%\x1b[0m" });
  await eventually(() => page.locator('article[data-status="running"] .output').innerText()).toBe("90%");
  await eventually(fromEnd).toBe(0);

  await transcript().press("Home");
  await eventually(() => transcript().evaluate((box) => box.scrollTop)).toBe(0);
  more(30);
  say({ type: "turn.end", status: "completed" });
  await page.locator('.state[data-state="idle"]').waitFor();
  expect(await transcript().evaluate((box) => box.scrollTop)).toBe(0);
  await transcript().press("End");
  await transcript().getByText("line 59").waitFor();
});

test("work whose end is never reported doesn't spin", async () => {
  const say = await live();
  say(
    { type: "item", id: "server", kind: "command", command: "serve", background: true, untracked: true },
    { type: "item", id: "child", kind: "subagent", description: "Watch", background: true, untracked: true },
    { type: "turn.end", status: "completed" },
  );
  await page.locator('.turn-end[data-status="completed"]').waitFor();
  await eventually(() => page.getByText("end not reported").count()).toBe(2);
  expect(await spinners()).toBe(0);
  await page.getByRole("link", { name: "Watch" }).click();
  await page.getByRole("region", { name: "Subagent" }).waitFor();
  expect(await spinners()).toBe(0);
  expect(await transcript().innerText()).not.toContain("Working");
});

test("a subagent's report can be read whole, even if its steps were not reported", async () => {
  const say = await live();
  const summary = `## Findings\n\n${"Nothing here. ".repeat(100)}\n\n**The end**`;
  say({ type: "item", id: "child", kind: "subagent", description: "Search", summary, status: "completed" });
  await page.getByRole("button", { name: "Whole report" }).click();
  await eventually(() => page.locator(".fold-body strong").innerText()).toBe("The end");
  await transcript().getByRole("link", { name: "Search" }).click();
  await page.getByText("No steps were reported").waitFor();
});

test("long output and long diffs are whole on request", async () => {
  const say = await live();
  const lines = Array.from({ length: 5000 }, (_, index) => `line ${index}`);
  const diff = `@@ -0,0 +1,5000 @@\n+${lines.join("\n+")}\n`;
  say(
    ...command("seq", "seq", lines.join("\n")),
    { type: "item", id: "edit", kind: "fileChange", changes: [{ path: "big.txt", diff }], status: "completed" },
    { type: "turn.end", status: "completed" },
  );
  await page.locator('.turn-end[data-status="completed"]').waitFor();
  await page.reload();
  await page.getByRole("button", { name: "Show 4,986 more lines" }).click();
  await page.locator(".diff").press("End");
  await page.locator(".diff").getByText("line 4999").waitFor();
  expect(await elements()).toBeLessThan(1500);

  await page.getByRole("button", { name: /Load all/ }).click();
  await eventually(() => page.locator(".output").innerText()).toBe(lines.join("\n"));
});

test("a recording is opened from a file, and another file is refused with the reason", async () => {
  await page.goto(served.url);
  const input = page.locator("input[type=file]");
  await input.setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("Not a recording") });
  expect(await page.getByRole("alert").innerText()).toMatch(/recording/);
  await input.setInputFiles(
    fileURLToPath(new URL("../test-fixtures/recordings/claude/subagent-background.jsonl", import.meta.url)),
  );
  await page.getByText("This is a recording.").waitFor();
  await page.locator(".run .run-alone").waitFor();
  expect(await page.locator(".turn").count()).toBe(2);
  expect(await page.getByRole("textbox", { name: "Prompt" }).count()).toBe(0);
});

test("a wrong token is refused in words, and the right one is taken from the form", async () => {
  await page.goto(`${new URL(served.url).origin}/#token=wrong&session=missing`);
  expect(await page.getByRole("alert").innerText()).toMatch(/token/i);
  await page.getByLabel("Token").fill(served.token);
  await page.getByLabel("Token").press("Enter");
  await page.getByRole("navigation", { name: "Sessions" }).waitFor();
  expect(await page.getByRole("alert").innerText()).toContain("missing");
  expect(page.url()).not.toContain("token");
});

test("plans, reasoning and code are drawn, and code is copied", async () => {
  await page.setViewportSize({ width: 1280, height: 1800 });
  const say = await live();
  say(...EVERY_KIND);
  const steps = page.locator(".steps li");
  await eventually(() => steps.evaluateAll((all) => all.map((step) => step.dataset.status))).toEqual([
    "completed",
    "running",
    "pending",
  ]);
  const thought = page.getByRole("button", { name: /Thought/ });
  expect(await page.locator(".fold-body").count()).toBe(0);
  await thought.click();
  expect(await page.locator(".fold-body strong").innerText()).toBe("too low");

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(
    'const limit = retries("all", 5); // At most.',
  );
});

test("an approval hides no character, and the second half of a double click doesn't answer it", async () => {
  const say = await live();
  const options = [{ id: "yes", kind: "allow", label: "Allow" }];
  say(
    ...["ls \u202etxt.a", "second"].map((title, id) => ({
      type: "request",
      id: String(id),
      kind: "approval",
      title,
      options,
    })),
  );
  const titles = () => page.locator(".request-title").allInnerTexts();
  await eventually(titles).toEqual(["ls \\u202etxt.a", "second"]);
  const answers = [];
  page.on("request", (request) => request.method() === "POST" && answers.push(request.url()));
  const allow = page.getByRole("button", { name: "Allow" });
  await allow.last().dispatchEvent("click", { detail: 2 });
  await allow.first().click();
  // This server doesn't run the session, and says so on the card.
  await page.getByRole("region", { name: "Approval" }).first().getByRole("alert").waitFor();
  expect(answers).toHaveLength(1);
});

test.each([
  ["light", 1280],
  ["dark", 1280],
  ["light", 375],
])("axe finds no fault in the %s theme at %i pixels", async (colorScheme, width) => {
  const audit = async () => {
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate("axe.run()");
    expect(
      violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} ${node.html} ${node.failureSummary}`)),
    ).toEqual([]);
  };
  await page.emulateMedia({ colorScheme });
  await page.setViewportSize({ width, height: 1800 });
  const say = await live();
  say(...EVERY_KIND);
  await page.getByRole("region", { name: "Question" }).waitFor();
  await page.getByRole("button", { name: /Thought/ }).click();
  await page.getByRole("textbox", { name: "Prompt" }).fill("/");
  await page.getByRole("listbox").waitFor();
  await audit();
  await page.getByRole("link", { name: "Review" }).click();
  await page.getByRole("button", { name: "Details and actions" }).click();
  await page.getByText("Folder").waitFor();
  await audit();
});

test("the theme follows the system until it is switched", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  await page.goto(served.url);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  await page.reload();
  expect(await background()).toBe(light);
});
