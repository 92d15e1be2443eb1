import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { claude } from "@turnwise/adapter-claude";
import { claudeCodeSetup, resolveAgent, startRig } from "@turnwise/testkit";
import type { Browser, BrowserContextOptions } from "playwright-core";
import type { ServerSettings } from "./server-process.ts";

export const TOKEN = "a-token-for-tests";
export const PHONE = { viewport: { width: 375, height: 720 }, isMobile: true, hasTouch: true };

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export type Stage = Awaited<ReturnType<typeof startStage>>;

export interface StageOptions extends Pick<ServerSettings, "demo" | "recording" | "tracked"> {
  context?: BrowserContextOptions;
}

/** The real Claude Code on a scripted model, behind the inspector's server, with the page open in a fresh tab. */
export async function startStage(browser: Browser, assets: string, { context: device, ...extra }: StageOptions = {}) {
  const rig = await startRig(claudeCodeSetup(claude), { approvals: true });
  const { cwd, env } = rig.options;
  const database = join(rig.sandbox.home, "sessions.db");
  const { command } = resolveAgent("claude");
  let server: ChildProcess;
  const agents = new Set<number>();

  async function serve(port: number): Promise<string> {
    const settings: ServerSettings = { ...extra, port, token: TOKEN, assets, database, command, cwd, env };
    const script = fileURLToPath(new URL("server-process.ts", import.meta.url));
    server = fork(script, [JSON.stringify(settings)], {
      cwd: ROOT,
      env: { ...process.env, XDG_DATA_HOME: rig.sandbox.home },
      execArgv: ["--import", "tsx"],
    });
    server.on(
      "message",
      ({ pid, runs }: { pid?: number; runs?: boolean }) => pid && (runs ? agents.add(pid) : agents.delete(pid)),
    );
    return new Promise((resolve, reject) => {
      server.once("message", resolve).once("exit", () => reject(new Error("The server ended before it listened.")));
    });
  }

  async function stopServer(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (server.kill(signal)) await once(server, "exit");
  }

  const url = await serve(0).catch(async (error) => {
    await rig.close();
    throw error;
  });
  const context = await browser.newContext({ viewport: { width: 1280, height: 860 }, ...device });
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  const requests: string[] = [];
  /** Uncaught errors, and whatever the page did that its content security policy forbids. */
  const faults: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => faults.push(error.message));
  await page.exposeFunction("reportFault", (fault: string) => faults.push(fault));
  await page.addInitScript(
    `addEventListener("securitypolicyviolation", (event) => reportFault(event.violatedDirective + " " + event.blockedURI))`,
  );
  await page.goto(url);

  return {
    ...rig,
    url,
    page,
    requests,
    faults,
    stopServer,
    startServer: () => serve(Number(new URL(url).port)),
    /** Starts a session from the page's first screen. */
    async begin(prompt: string): Promise<void> {
      await page.getByRole("textbox", { name: "Prompt" }).fill(prompt);
      await page.getByRole("button", { name: "Start" }).click();
      await page.getByRole("region", { name: "Transcript" }).waitFor();
    },
    async close(): Promise<void> {
      await context.close();
      await stopServer();
      for (const pid of agents) {
        try {
          process.kill(pid, "SIGKILL");
        } catch {
          // It has ended by itself.
        }
      }
      await rig.close();
    },
  };
}
