/** Finding, opening and managing sessions in the inspector, with fake agents behind the real server. */
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { claudeImporter } from "@turnwise/adapter-claude";
import { importTranscript } from "@turnwise/core/store";
import { openPostgresStore } from "@turnwise/store-postgres";
import { fakeAgent } from "@turnwise/testkit";
import { postgresMissing, startPostgres } from "@turnwise/testkit/stores";
import { expect, onTestFinished, test } from "vitest";
import { obey } from "./inspector/fake-server.ts";
import { eventually, partsOf, useChromium } from "./inspector/tabs.ts";

const { serve, open } = useChromium();
const fixture = (path) => fileURLToPath(new URL(`../test-fixtures/${path}`, import.meta.url));

test("a new tab, a pasted address and a server with a new token each have a way in", async () => {
  const server = await serve();
  await server.begin("hello");
  const { page, context, list, field } = await open(server.origin);
  await page.getByLabel("Token").fill(`The inspector is at ${server.url}`);
  await page.getByLabel("Token").press("Enter");
  const opened = context.waitForEvent("page");
  await list.getByRole("link", { name: /hello/ }).click({ modifiers: ["ControlOrMeta"] });
  const second = partsOf(await opened);
  await second.transcript.getByText("Heard hello").waitFor();
  await field.fill("typed before");

  await server.stop();
  const address = await server.restart({ token: "another-token" });
  expect(await page.getByRole("alert").innerText()).toContain("doesn't take this token");
  await page.getByLabel("Token").fill(address);
  await page.getByLabel("Token").press("Enter");
  expect(await field.inputValue()).toBe("typed before");
  await second.button("Resume").waitFor();
});

test("a session that is opened while the server is down appears once it is back", async () => {
  const server = await serve();
  await server.begin("hello");
  const { page, list, transcript } = await open(server.url);
  await list.getByRole("link", { name: /hello/ }).waitFor();
  await server.stop();
  await list.getByRole("link", { name: /hello/ }).click();
  expect(await page.getByRole("alert").innerText()).toContain("The server can't be reached");
  await server.restart();
  await transcript.getByText("Heard hello").waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("an imported session offers Resume and Fork, and one from another year shows that year", async () => {
  const server = await serve({ agents: { claude: { adapter: fakeAgent() } } });
  await importTranscript(server.store, [claudeImporter], fixture("transcripts/claude/shell"));
  const [{ id, updatedAt }] = (await server.client.list()).sessions;
  const { page, button, list } = await open(`${server.url}&session=${id}`);
  await button("Resume").waitFor();
  await button("Details and actions").click();
  await button("Fork").waitFor();
  await page.clock.setFixedTime(updatedAt + 400 * 86_400_000);
  await page.reload();
  expect(await list.locator(".entry-age").innerText()).toContain(`${new Date(updatedAt).getFullYear()}`);
});

test("a fork is told from its original, is renamed, and once deleted offers no Resume", async () => {
  const server = await serve();
  const { page, act, list, button, turns } = await open(await server.begin("plan a trip"));
  await eventually(turns).toEqual(["completed"]);
  await act("Fork");
  await page.getByRole("heading", { name: "Fork of plan a trip" }).waitFor();
  await eventually(() => list.locator(".entry-title").allInnerTexts()).toEqual(["Fork of plan a trip", "plan a trip"]);
  const asked = page.waitForEvent("dialog").then(async (dialog) => [dialog.message(), await dialog.dismiss()][0]);
  await act("Delete");
  expect(await asked).toMatch(/^Delete the fork “Fork of plan a trip”.*Its original stays/);

  await page.getByLabel("Title").fill("By train");
  await button("Rename").click();
  await list.getByRole("link", { name: /By train.*fork/ }).waitFor();
  await server.client.delete((await server.client.list({ search: "train" })).sessions[0].id);
  await page.getByText("This session was deleted.").waitFor();
  expect(await button("Resume").count()).toBe(0);
});

test("the board answers requests in place, and one that opens out of sight is notified", async () => {
  const server = await serve();
  const { page, context, list } = await open(server.url, { permissions: ["notifications"] });
  await context.addInitScript(`window.notified = [];
    window.Notification = class {
      static permission = "granted";
      constructor(title, { body }) { notified.push(this); Object.assign(this, { title, body }); }
      close() { this.closed = true; }
    }`);
  await page.reload();
  await list.getByText("No sessions yet.").waitFor();
  await server.begin("run make");
  const notified = () => page.evaluate("notified.map(({ title, body, closed }) => [title, body, closed])");
  await eventually(notified).toEqual([["run make needs you", "make", undefined]]);
  await eventually(() => page.title()).toMatch(/^● 1 /);

  await list.getByRole("link", { name: /Board/ }).click();
  await server.begin("ask Which colour?");
  const cards = page.getByRole("list", { name: "Live sessions" }).locator("> li");
  await cards.getByRole("radio", { name: "Blue" }).check();
  await page.keyboard.press("Enter");
  await cards.getByText("Chosen: Blue").waitFor();
  await cards.getByRole("button", { name: "allow" }).click();
  await cards.getByText("Command completed").waitFor();
  await eventually(notified).toEqual([["run make needs you", "make", true]]);

  await page.getByRole("searchbox").fill("blue");
  await eventually(() => list.locator(".entry-snippet mark").allInnerTexts()).toEqual(["Blue"]);
  await list.getByRole("link", { name: /Which colour/ }).click();
  expect(await page.locator(".asked").innerText()).toMatch(/Which colour\?\s+Blue/);
});

test("a turn's changes on disk are shown, undone and redone, and an edited prompt goes on from there", async () => {
  const server = await serve({ tracked: true });
  const file = join(server.cwd, "made.txt");
  const { page, send, button, turns, prompts, field, transcript } = await open(await server.begin("hello"));
  await send("write made.txt");
  await page.getByRole("button", { name: /1 file changed/ }).click();
  await page.locator('.diff-line[data-kind="add"]', { hasText: "two" }).waitFor();
  writeFileSync(file, "mine");
  await button("Undo").click();
  expect(await page.getByRole("alert").innerText()).toContain("made.txt");
  await button("Overwrite those files").click();
  await button("Redo").waitFor();
  expect(existsSync(file)).toBe(false);
  await button("Redo").click();
  await button("Undo").waitFor();
  expect(readFileSync(file, "utf8")).toBe("mine");

  await send("write later.txt");
  await eventually(() => button("Undo").count()).toBe(2);
  await field.fill("a draft");
  await button("Edit, and go on from here").last().click();
  await eventually(() => field.inputValue()).toBe("write later.txt");
  await field.fill("recall");
  await button("Send").click();
  await transcript.getByText("Remembered: hello, write made.txt", { exact: true }).waitFor();
  expect(await prompts()).toEqual(["hello", "write made.txt", "recall"]);
  expect([existsSync(join(server.cwd, "later.txt")), await field.inputValue()]).toEqual([false, "a draft"]);
  expect(await turns()).toHaveLength(3);
});

test("the form has the agent's models, modes and login, and a session keeps to its budget, sleeps and is handed over", async () => {
  const agents = {
    out: { adapter: fakeAgent(obey, { loggedIn: false }) },
    fake: { adapter: fakeAgent(obey) },
    other: { adapter: fakeAgent(obey) },
  };
  const server = await serve({ agents });
  const { page, send, button, transcript } = await open(server.url);
  await page.getByText("out is not logged in. Start it in a terminal").waitFor();
  await page.getByLabel("Agent").selectOption("fake");
  await page.getByLabel("Model").selectOption("fake-mini");
  await page.getByLabel("Mode").last().selectOption("auto");
  await page.getByText("Budget").click();
  await page.getByLabel("Tokens").fill("100");
  await send("spend 150");
  await page.getByText("The budget is spent: 150 of 100 tokens.").waitFor();
  await button("Allow as much again").click();
  await page.locator(".meters").getByText("150 of 250 tokens").waitFor();

  const session = await server.client.open((await server.client.list()).sessions[0].id);
  await session.sleep().finally(() => session.detach());
  await page.locator('.state[data-state="asleep"]').waitFor();
  await send("run unasked");
  await transcript.getByText("Command completed").waitFor();
  expect(await page.getByLabel("model").inputValue()).toBe("fake-mini");

  await button("Details and actions").click();
  await page.getByLabel("Agent to continue with").selectOption("other");
  await button("Switch").click();
  await page.getByRole("main").getByText("other · project").waitFor();
  await send("recall");
  await transcript.getByText(/Remembered:/).waitFor();
  expect(await page.locator('article[data-kind="assistant"]').last().innerText()).toContain("run unasked");
  expect(await page.locator(".turn-facts").last().innerText()).toContain("other");
});

test("twelve tabs each follow a session of their own, and answer in it", async () => {
  const server = await serve();
  const { context } = await open("about:blank");
  const tabs = [];
  for (let index = 0; index < 12; index++) {
    const tab = partsOf(await context.newPage());
    await tab.page.goto(await server.begin(`run job ${index}`));
    await tab.button("allow").waitFor();
    tabs.push(tab);
  }
  for (const { button, transcript, page } of tabs.reverse()) {
    await button("allow").click();
    await transcript.getByText("Command completed").waitFor();
    await page.close();
  }
  expect((await server.client.list()).sessions.map(({ pendingRequests }) => pendingRequests)).toEqual(
    Array(12).fill(0),
  );
});

test.skipIf(postgresMissing())("the page drives a session on either of two servers that share PostgreSQL", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const holders = [createServer().listen(0, "127.0.0.1"), createServer().listen(0, "127.0.0.1")];
  await Promise.all(holders.map((holder) => once(holder, "listening")));
  const ports = holders.map((holder) => holder.address().port);
  const peers = ports.map((port) => `http://127.0.0.1:${port}`);
  const start = async (index, cwds?) => {
    const store = await openPostgresStore({ url: postgres.url, owner: peers[index] });
    await once(holders[index].close(), "close");
    return serve({ store, port: ports[index], peers, ...(cwds && { cwds }) });
  };
  const first = await start(0);
  const second = await start(1, [first.cwd]);
  await first.begin("run make");

  const { list, button, send, transcript, prompts } = await open(second.url);
  await list.getByRole("link", { name: /run make/ }).click();
  await button("allow").click();
  await send("from the second");
  await transcript.getByText("Heard from the second").waitFor();
  expect((await second.client.list()).sessions).toMatchObject([{ owner: peers[0] }]);

  await first.stop();
  await button("Resume").click();
  await send("on the second");
  await eventually(prompts).toEqual(["run make", "from the second", "on the second"]);
  expect((await second.client.list()).sessions).toMatchObject([{ owner: peers[1] }]);
});
