/** `turnwise serve` and `turnwise demo --web`, built and run as a user runs them. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { claude } from "@turnwise/adapter-claude";
import { claudeCodeSetup, resolveAgent, startRig } from "@turnwise/testkit";
import type { Browser } from "playwright-core";
import { build } from "tsup";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import configs from "../packages/cli/tsup.config.ts";
import { launchChromium } from "./browser.ts";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
// The bundle finds its database drivers from inside the package.
const dist = mkdtempSync(here("../packages/cli/node_modules/.built-"));
let browser: Browser;

beforeAll(async () => {
  for (const config of configs) {
    await build({
      ...config,
      outDir: config.outDir.replace(/^.*\/dist/, dist),
      clean: false,
      config: false,
      silent: true,
    });
  }
  writeFileSync(join(dist, "package.json"), '{"type":"module"}');
  browser = await launchChromium();
});
afterAll(async () => {
  await browser?.close();
  rmSync(dist, { recursive: true });
});

/** Runs the command with `env` and nothing else, and waits for the address that it prints. */
async function turnwise(args, { cwd, env }) {
  const child = spawn(process.execPath, [join(dist, "main.js"), ...args, "--no-open"], {
    cwd,
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill("SIGINT");
    return (await exited)[0];
  };
  onTestFinished(stop);
  for await (const line of createInterface(child.stdout)) {
    const url = /^The inspector is at (.+)/.exec(line)?.[1];
    if (url) return { url, stop };
  }
  throw new Error("The command ended without printing an address.");
}

async function openPage(url) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  page.setDefaultTimeout(60_000);
  await page.goto(url);
  return page;
}

/** A scripted model, and an environment in which the only `claude` is the pinned one. */
async function startUser() {
  const rig = await startRig(claudeCodeSetup(claude));
  onTestFinished(() => rig.close());
  const { cwd, env } = rig.options;
  return { ...rig, cwd, env: { ...env, PATH: dirname(resolveAgent("claude").command) + delimiter + env.PATH } };
}

test("serve runs an agent that can't read the token, and keeps its session for the next start", async () => {
  const { model, tools, sandbox, cwd, env } = await startUser();
  const token = "chosen-by-the-operator";
  const serve = () =>
    turnwise(["serve", "--agent", "claude", "--port", "0", "--store", join(sandbox.home, "kept.db")], {
      cwd,
      env: { ...env, TURNWISE_TOKEN: token },
    });
  model.script("Look", { calls: [tools.shell('echo "token: [$TURNWISE_TOKEN]" | tee seen')] }, "Nothing there.");

  const first = await serve();
  expect(first.url).not.toContain(token);
  const page = await openPage(first.url);
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Connect" }).click();
  await page.getByRole("textbox", { name: "Prompt" }).fill("Look around");
  await page.getByRole("button", { name: "Start" }).click();
  await page.getByRole("button", { name: "Allow", exact: true }).click();
  await page.locator('.turn-end[data-status="completed"]').waitFor();
  expect(readFileSync(join(cwd, "seen"), "utf8")).toBe("token: []\n");
  expect(await first.stop()).toBe(0);

  const { url } = await serve();
  const listed = await fetch(`${url}api/sessions`, { headers: { Authorization: `Bearer ${token}` } });
  expect((await listed.json()).sessions).toMatchObject([{ preview: "Look around", status: "closed", resumable: true }]);
  await page.goto(`${url}#token=${token}`);
  await page.getByRole("link", { name: /Look around/ }).click();
  await page.getByText("Nothing there.").waitFor();
});

test("serve opens the recording that it is given, at the address that it prints", async () => {
  const recording = here("../test-fixtures/recordings/codex/subagent-background.jsonl");
  const { url } = await turnwise(["serve", recording, "--agent", "claude", "--port", "0"], await startUser());
  const page = await openPage(url);
  await page.getByText("This is a recording.").waitFor();
  expect(await page.locator(".lane[data-kind=subagent] .run-alone").count()).toBe(1);
});

test("serve refuses a folder that is not there", () => {
  const args = [join(dist, "main.js"), "serve", "--cwd", "missing", "--no-open"];
  const { status, stderr } = spawnSync(process.execPath, args, {
    cwd: dist,
    env: { HOME: dist, PATH: dist },
    encoding: "utf8",
    timeout: 60_000,
  });
  expect(stderr).toContain("--cwd takes a folder, and there is none at missing.");
  expect(status).toBe(2);
});

test("the demo plays in the browser with no key, and leaves nothing behind", async () => {
  const { sandbox, env } = await startUser();
  const { url, stop } = await turnwise(["demo", "--web"], {
    cwd: sandbox.cwd,
    env: { HOME: sandbox.home, PATH: env.PATH },
  });
  const page = await openPage(url);
  const project = await page.getByLabel("Folder").inputValue();
  await page.getByRole("button", { name: "Start" }).click();
  await page.locator('.turn-end[data-status="completed"]').waitFor();
  await page.getByRole("button", { name: "Allow", exact: true }).click();
  await page.getByText("The subagent has reported back").waitFor();
  await page.getByRole("link", { name: "Run the tests", exact: true }).click();
  await page.getByText('ok 3 "a & b"').waitFor();
  expect(await stop()).toBe(0);
  expect(existsSync(project)).toBe(false);
});

test("the page ships with the licences of what it bundles", () => {
  expect(readFileSync(join(dist, "inspector/LICENSES.txt"), "utf8")).toMatch(/^# react-dom$/m);
});
