import { rm } from "node:fs/promises";
import { openSqliteStore } from "@turnwise/store-sqlite";
import type { Browser, Page } from "playwright-core";
import { launchChromium } from "../../../e2e/browser.ts";
import { buildPage } from "../../../e2e/inspector/build-page.ts";
import { storeLongSession } from "../../../e2e/inspector/facts.ts";
import { serveInspector } from "../../../packages/cli/src/web/serve.ts";
import { atMost, type Row } from "../measure.ts";

const LONG = 10_000;
const SHORT = 500;
const FRAMES = 300;
/** A brisk flick of a wheel: 3,600 pixels a second. */
const PIXELS_PER_FRAME = 60;
const FRAME_BUDGET_MS = 1000 / 60;

interface Figures {
  openMs: number;
  frameMs: number;
  elements: number;
}

/** Page scripts are strings, which the TypeScript loader leaves alone. This one gives the most elements it saw. */
const SCROLL = `(async () => {
  const scroller = document.querySelector(".transcript");
  let most = 0;
  for (let frame = 0; frame < ${FRAMES}; frame++) {
    scroller.scrollTop += ${PIXELS_PER_FRAME};
    await new Promise(requestAnimationFrame);
    if (frame % 10 === 0) most = Math.max(most, document.getElementsByTagName("*").length);
  }
  return most;
})()`;

async function loadEverything(page: Page): Promise<void> {
  const first = page.getByText("Prompt 1", { exact: true }).and(page.locator("p"));
  while ((await first.count()) === 0) {
    await page.evaluate(`document.querySelector(".transcript").scrollTop = 0; new Promise(requestAnimationFrame)`);
  }
}

/** Times are the CPU time of the page's main thread, which a busy machine changes little. */
async function measure(browser: Browser, url: string, items: number): Promise<Figures> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busyMs = async (): Promise<number> => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
  };

  await page.goto(url);
  await page.locator(".markdown", { hasText: `Reply ${items / 10}:` }).waitFor({ timeout: 120_000 });
  const openMs = await busyMs();

  await loadEverything(page);
  const before = await busyMs();
  const elements = await page.evaluate<number>(SCROLL);
  const frameMs = ((await busyMs()) - before) / FRAMES;
  await page.close();
  return { openMs, frameMs, elements };
}

/** The inspector in Chromium on a stored session of 10,000 items, against one of 500. */
export default async function inspector(args: string[]): Promise<Row[]> {
  const assets = await buildPage();
  const store = await openSqliteStore({ path: ":memory:" });
  const served = await serveInspector({ store, agents: {}, cwds: [], port: 0, open: false, assets, print: () => {} });
  const browser = await launchChromium();
  try {
    const ids = [await storeLongSession(store, LONG), await storeLongSession(store, SHORT)];
    const rounds: [long: Figures, short: Figures][] = [];
    while (rounds.length < (args.includes("quick") ? 1 : 3)) {
      rounds.push([
        await measure(browser, `${served.url}&session=${ids[0]}`, LONG),
        await measure(browser, `${served.url}&session=${ids[1]}`, SHORT),
      ]);
    }
    const least = (side: 0 | 1, name: keyof Figures): number => Math.min(...rounds.map((round) => round[side][name]));
    const both = (name: keyof Figures): [number, number] => [least(0, name), least(1, name)];
    return [
      atMost("inspector: opening 10,000 items, against 500", ...both("openMs"), 1.5),
      atMost("inspector: a frame of scrolling with all 10,000 loaded, against 500", ...both("frameMs"), 1.5),
      atMost("inspector: the same frame, against the budget at 60 Hz", least(0, "frameMs"), FRAME_BUDGET_MS, 1),
      atMost("inspector: the most elements in the page, against 500 items", ...both("elements"), 1.25, "elements"),
    ];
  } finally {
    await browser.close();
    await served.close();
    await store.close();
    await rm(assets, { recursive: true });
  }
}
