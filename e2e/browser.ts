import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import type { Browser as BidiBrowser } from "puppeteer-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

function findOnPath(names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** Starts headless Chromium: the one at `CHROMIUM_PATH`, else one on the PATH, else the installed Google Chrome. */
export function launchChromium(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM_PATH ?? findOnPath(NAMES);
  return chromium.launch({
    ...(executablePath ? { executablePath } : { channel: "chrome" }),
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** Starts headless Firefox, driven over WebDriver BiDi: the one at `FIREFOX_PATH`, else one on the PATH. */
export async function launchFirefox(): Promise<BidiBrowser> {
  const executablePath = process.env.FIREFOX_PATH ?? findOnPath(["firefox-esr", "firefox"]);
  if (!executablePath) throw new Error("Firefox is not installed. Install it, or set FIREFOX_PATH.");
  const { launch } = await import("puppeteer-core");
  return launch({ browser: "firefox", executablePath, timeout: 120_000 });
}
