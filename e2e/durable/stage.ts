import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type SessionEvent, SessionState } from "@turnwise/core";
import type { Store } from "@turnwise/core/store";
import { checkEvents } from "@turnwise/testkit";
import { build } from "tsup";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import type { Job } from "./host.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "turnwise-durable-"));
export const HOST = join(folder, "host.mjs");

// One bundle starts several times faster than the sources do, and it is started hundreds of times.
beforeAll(async () => {
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(join(root, "packages/store-sqlite/node_modules/libsql"), join(folder, "node_modules/libsql"), "junction");
  await build({
    entry: { host: join(root, "e2e/durable/host.ts") },
    tsconfig: join(root, "tsconfig.json"),
    outDir: folder,
    outExtension: () => ({ js: ".mjs" }),
    format: "esm",
    banner: {
      js: 'import { createRequire as toRequire } from "node:module"; const require = toRequire(import.meta.url);',
    },
    target: "node20",
    splitting: true,
    config: false,
    silent: true,
    noExternal: [/^(?!libsql$)/],
    external: ["libsql"],
  });
});
afterAll(() => rmSync(folder, { recursive: true }));

export function startHost(job: Job) {
  const child = fork(HOST, [JSON.stringify(job)], {
    execArgv: [],
    env: {},
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let stderr = "";
  child.stderr?.on("data", (chunk) => {
    stderr += chunk;
  });
  const exited = once(child, "close").then(([code]) => ({ code, stderr }));
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(async () => void (await kill()));
  /** The first such message, or nothing if the host ends without it. */
  const says = (matches: (message) => boolean) =>
    Promise.race([
      new Promise((resolve) => child.on("message", (each) => matches(each) && resolve(each))),
      exited.then(() => {}),
    ]);
  return {
    child,
    exited,
    kill,
    loaded: says((message) => message === "loaded"),
    busy: says((message) => message === "busy"),
    agent: says((message) => typeof message === "object") as Promise<{ pid: number }>,
  };
}

/** A line that the kill cut short was never written down. */
export function seenIn(file: string): SessionEvent[] {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}

/** Checks that the log has all that was seen and keeps every rule, and that the projection agrees with it. */
export async function expectWhole(store: Store, id: string, seen: SessionEvent[]): Promise<SessionEvent[]> {
  const log: SessionEvent[] = [];
  const state = new SessionState();
  for await (const event of store.events(id)) {
    log.push(event);
    state.apply(event);
  }
  expect(seen.filter((event) => JSON.stringify(event) !== JSON.stringify(log[event.seq - 1]))).toEqual([]);
  expect(checkEvents(log)).toEqual([]);
  expect(await store.snapshot(id)).toEqual(state.snapshot());
  expect(state.status).toBe("closed");
  return log;
}
