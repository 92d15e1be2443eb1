/** The client in Chromium, which allows six connections to a host across all its tabs. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { fakeAgent } from "@turnwise/testkit";
import { build } from "tsup";
import { expect, onTestFinished, test } from "vitest";
import { launchChromium } from "./browser.ts";

const token = "a-token-for-tests";

async function startSite() {
  const folder = await mkdtemp(join(tmpdir(), "turnwise-tabs-"));
  const entry = { client: join(import.meta.dirname, "../packages/client/src/index.ts") };
  const tsconfig = join(import.meta.dirname, "../tsconfig.json");
  await build({
    entry,
    tsconfig,
    outDir: folder,
    format: "iife",
    globalName: "turnwise",
    platform: "browser",
    config: false,
    silent: true,
  });
  const script = await readFile(join(folder, "client.global.js"));
  const store = await openSqliteStore({ path: ":memory:" });
  const adapter = fakeAgent(async (turn) => turn.say((await turn.command(turn.prompt)).status));
  const server = createServer({ token, store, agents: { fake: { adapter } }, directories: [folder] });
  const fallback = ({ url }) =>
    url.endsWith(".js")
      ? new Response(script, {
          headers: { "Content-Type": "text/javascript; charset=utf-8", "Cache-Control": "max-age=600" },
        })
      : new Response('<script src="/client.js"></script>', { headers: { "Content-Type": "text/html" } });
  const listener = await listen(server, { fallback });
  const browser = await launchChromium();
  onTestFinished(async () => {
    await browser.close();
    await listener.close();
    await store.close();
    await rm(folder, { recursive: true });
  });
  const context = await browser.newContext();

  async function openTab(sessions) {
    const page = await context.newPage();
    await page.goto(listener.url);
    await page.evaluate(
      async ([token, length]) => {
        const client = turnwise.createClient({ url: "/", token });
        window.list = client.watchList({ limit: 100 });
        window.sessions = await Promise.all(Array.from({ length }, () => client.create({ agent: "fake" })));
      },
      [token, sessions],
    );
    return page;
  }
  return { openTab };
}

/** Prompts each of a tab's sessions, and allows its command once the live list shows the request. */
function work(page) {
  return page.evaluate(async () => {
    const run = async (session) => {
      const before = session.state.seq;
      const turn = session.prompt("make");
      const request = await new Promise((resolve) => {
        list.subscribe(() => {
          const waiting = list.current.sessions.find(({ id, seq }) => id === session.id && seq > before)?.requests?.[0];
          if (waiting) resolve(waiting);
        });
      });
      await session.answer(request.id, { optionId: request.options.find(({ kind }) => kind === "allow").id });
      return (await turn).text;
    };
    return [...new Set(await Promise.all(sessions.map(run)))].join();
  });
}

test("twelve tabs, one with fifty sessions, share a connection, and go on when the tab that holds it closes", async () => {
  const { openTab } = await startSite();
  const tabs = [await openTab(50)];
  while (tabs.length < 12) tabs.push(await openTab(1));
  expect(await Promise.all(tabs.map(work))).toEqual(Array(12).fill("completed"));
  await tabs.pop().close();
  await tabs.shift().close();
  expect(await Promise.all(tabs.map(work))).toEqual(Array(10).fill("completed"));
});
