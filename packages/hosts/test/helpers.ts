import { existsSync, readFileSync } from "node:fs";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const PATIENT = { timeout: 30_000 };

export const bubblewrapMissing = () => !existsSync("/usr/bin/bwrap") && !process.env.CI;

export async function newFolder() {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "turnwise-hosts-")));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export async function closedAfter(opening) {
  const host = await opening;
  onTestFinished(() => host.close());
  return host;
}

export async function sh(host, script, { cwd = "/", env = { PATH: "/usr/bin:/bin" } } = {}) {
  const child = await host.spawn({ command: "sh", args: ["-c", script], cwd, env });
  const [stdout, stderr, { code }] = await Promise.all([text(child.stdout), text(child.stderr), child.exited]);
  await child.close();
  return { stdout, stderr, code };
}

export function isAlive(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
