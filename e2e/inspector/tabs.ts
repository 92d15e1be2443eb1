/** One Chromium and one build of the page for a test file, and a fresh profile for each test. */
import { rm } from "node:fs/promises";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../browser.ts";
import { buildPage } from "./build-page.ts";
import { type FakeServerOptions, startFakeServer } from "./fake-server.ts";

export const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 60_000 });

/** The parts of the page that tests look at most. */
export function partsOf(page: Page) {
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const field = page.getByRole("textbox", { name: "Prompt" });
  return {
    page,
    button,
    field,
    list: page.getByRole("navigation", { name: "Sessions" }),
    transcript: page.getByRole("region", { name: "Transcript" }),
    unsent: page.getByRole("list", { name: "Unsent prompts" }).getByRole("listitem"),
    queued: page.getByRole("list", { name: "Queued prompts" }).getByRole("listitem"),
    turns: () => page.locator(".turn-end").evaluateAll((ends) => ends.map((end) => end.getAttribute("data-status"))),
    prompts: () => page.locator('article[data-kind="user"]').allInnerTexts(),
    async send(text: string): Promise<void> {
      await field.fill(text);
      await field.press("Enter");
    },
    /** Presses a button under the header's menu. */
    async act(name: string): Promise<void> {
      await button("Details and actions").click();
      await button(name).click();
    },
  };
}

/** Call it at the top of a test file. */
export function useChromium() {
  let browser: Browser, assets: string;
  beforeAll(async () => {
    [assets, browser] = await Promise.all([buildPage(), launchChromium()]);
  });
  afterAll(async () => {
    await browser?.close();
    await rm(assets, { recursive: true });
  });
  return {
    serve: (options: Omit<FakeServerOptions, "assets"> = {}) => startFakeServer({ ...options, assets }),
    /** The test fails if a tab of this profile throws. */
    async open(url: string, device: BrowserContextOptions = {}) {
      const context = await browser.newContext({ viewport: { width: 1280, height: 860 }, ...device });
      const faults: string[] = [];
      context.setDefaultTimeout(60_000);
      context.on("weberror", (fault) => faults.push(fault.error().message));
      onTestFinished(async () => {
        await context.close();
        expect(faults).toEqual([]);
      });
      const page = await context.newPage();
      await page.goto(url);
      return { ...partsOf(page), context };
    },
  };
}
