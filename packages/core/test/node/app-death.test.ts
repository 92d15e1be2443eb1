import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { isAlive, temporaryFolder, until } from "./puppet.ts";

const source = (path) => JSON.stringify(new URL(`../../src/${path}`, import.meta.url).href);
/** It ignores SIGTERM, has a detached child, and would work on if its stdin ended. */
const AGENT = "trap '' TERM; (setsid sh -c 'echo '$$' $$; exec sleep 600' &); read _; : >worked";
const APP = `
  import { localHost } from ${source("host/local-host.ts")};
  import { openRelay } from ${source("kit/relay.ts")};
  const cwd = process.argv[1];
  await openRelay(localHost, { cwd, env: { TMPDIR: cwd } }, async () => {});
  const agent = await localHost.spawn({ command: "/bin/sh", args: ["-c", process.argv[2]], cwd, env: {} });
  process.stdin.on("data", () => process.exit());
  for await (const chunk of agent.stdout) process.stdout.write(chunk);
`;

test.runIf(process.platform === "linux").each([
  ["is killed", (app) => app.kill("SIGKILL")],
  ["exits", (app) => app.stdin.write("\n")],
])("an app that %s leaves no process, no relay and no further work", async (_, end) => {
  const cwd = temporaryFolder();
  const app = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", APP, cwd, AGENT]);
  onTestFinished(() => void app.kill());
  const [said] = await once(app.stdout, "data");
  const pids = String(said).trim().split(" ").map(Number);
  expect([pids.map(isAlive), readdirSync(cwd).length]).toEqual([[true, true], 1]);
  end(app);
  await until(() => !pids.some(isAlive));
  await until(() => readdirSync(cwd).length === 0);
});
