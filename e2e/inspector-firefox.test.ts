/** The inspector's main flows in Firefox, over WebDriver BiDi. */
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser } from "puppeteer-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchFirefox } from "./browser.ts";
import { buildPage } from "./inspector/build-page.ts";
import { startFakeServer } from "./inspector/fake-server.ts";

let assets: string, browser: Browser;

beforeAll(async () => {
  [assets, browser] = await Promise.all([buildPage(), launchFirefox()]);
});
afterAll(async () => {
  await browser?.close();
  rmSync(assets, { recursive: true });
});

test("a session is started, approved, asked, queued, stopped, undone, reloaded and answered from the board", async () => {
  const server = await startFakeServer({ assets, tracked: true });
  const faults = [];
  async function openTab(url) {
    const tab = await browser.newPage();
    tab.on("pageerror", (error) => faults.push(error.message));
    tab.setDefaultTimeout(60_000);
    await tab.setViewport({ width: 1280, height: 1400 });
    await tab.goto(url);
    return tab;
  }
  let page = await openTab(server.url);
  const shows = (selector, text) =>
    expect
      .poll(() => page.$$eval(selector, (all) => all.map((each) => each.value ?? each.textContent).join("\n")), {
        timeout: 60_000,
      })
      .toContain(text);
  const press = (name) =>
    page.locator(`::-p-xpath(//*[self::button or self::a or self::label][normalize-space()="${name}"])`).click();
  async function send(text) {
    await page.locator("#prompt").click();
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  }

  await send("run make");
  await press("allow");
  await shows(".transcript", "Command completed");
  await send("ask Which?");
  await press("Blue");
  await page.keyboard.press("Enter");
  await shows(".transcript", "Chosen: Blue");
  await send("write made.txt");
  await shows(".transcript", "1 file changed");
  await press("Undo");
  await shows(".transcript", "undone");
  expect(existsSync(join(server.cwd, "made.txt"))).toBe(false);

  await send("wait");
  await shows(".turn-end", "Working");
  await send("later");
  await press("Withdraw");
  await shows("#prompt", "later");
  await press("Stop");
  await shows(".turn-end", "interrupted");
  const image = join(assets, "a.png");
  writeFileSync(image, await page.screenshot({ clip: { x: 0, y: 0, width: 20, height: 20 } }));
  await (await page.$("main input[type=file]")).uploadFile(image);
  await page.waitForSelector(".attached img");
  await page.reload();
  await press("Send");
  await shows(".transcript", "Heard later with an image");

  await server.begin("run deploy");
  const first = page;
  // It has no token, and gets one from the first tab.
  page = await openTab(`${server.origin}/#view=board`);
  await press("allow");
  await shows(".board", "Command completed");
  await page.close();
  page = first;
  await server.stop();
  await server.restart();
  await press("Resume");
  await shows(".state", "idle");
  await send("again");
  await shows(".transcript", "Heard again");
  expect(faults).toEqual([]);
});
