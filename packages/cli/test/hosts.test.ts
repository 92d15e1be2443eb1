import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sshdMissing, startSshd } from "@turnwise/testkit/hosts";
import { expect, onTestFinished, test } from "vitest";
import { start, temporaryFolder, turnwise, until } from "./built.ts";

const FAKE = ["--adapter", join(import.meta.dirname, "fake.mjs"), "--approve", "allow"];

function commandIn(cwd) {
  const env = { PATH: "/usr/bin:/bin", HOME: temporaryFolder() };
  return (...args) => turnwise(args, { cwd, env });
}

test.skipIf(sshdMissing())("--ssh works in the far side's folder, and resume asks for it again", async () => {
  const sshd = await startSshd();
  onTestFinished(() => sshd.stop());
  const command = commandIn(temporaryFolder());
  const ssh = ["--ssh", sshd.destination, ...sshd.args.map((arg) => `--host-arg=${arg}`)];
  const first = await command("run", ...FAKE, ...ssh, "write one");
  expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining("and --ssh)") });
  const [, id] = /resume (\S+)/.exec(first.stderr);

  const stderr = expect.stringContaining(`ran with --ssh ${sshd.destination}`);
  expect(await command("resume", id, ...FAKE, "write two")).toMatchObject({ code: 2, stderr });
  expect(await command("resume", id, ...FAKE, ...ssh, "write three")).toMatchObject({ code: 0 });
  expect(readFileSync(join(sshd.home, "a.txt"), "utf8")).toBe("write three\n");
});

test.skipIf(!existsSync("/usr/bin/bwrap"))("--sandbox writes in its folder, but not what it hides", async () => {
  const cwd = temporaryFolder();
  const command = commandIn(cwd);
  mkdirSync(join(cwd, "project"));
  const run = (...args) => command("run", ...FAKE, "--sandbox", "--cwd", "project", ...args);
  expect(await run("--no-store", "write one")).toMatchObject({ code: 0 });
  await run("--no-store", "--hide", "project/a.txt", "write two");
  expect(readFileSync(join(cwd, "project/a.txt"), "utf8")).toBe("write one\n");
});

test("--container names the engine's failure, and a flag without its host is refused", async () => {
  const cwd = temporaryFolder();
  const command = commandIn(cwd);
  writeFileSync(join(cwd, "engine"), '#!/bin/sh\necho "No such container: $3" >&2; exit 1', { mode: 0o755 });
  const run = (...args) => command("run", "--no-store", ...FAKE, ...args, "hello");
  expect(await run("--container", "task-7", "--engine", "./engine")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("No such container: task-7"),
  });
  expect(await run("--hide", "x")).toMatchObject({ code: 2, stderr: expect.stringContaining("needs --sandbox") });
});

test.skipIf(!existsSync("/usr/bin/bwrap"))("serve does not continue a sandboxed session", async () => {
  const cwd = temporaryFolder();
  const store = ["--store", join(temporaryFolder(), "store.db")];
  const [, id] = /resume (\S+)/.exec((await commandIn(cwd)("run", ...FAKE, ...store, "--sandbox", "hello")).stderr);
  const server = start(["serve", ...FAKE.slice(0, 2), ...store, "--port", "0", "--no-open"], { cwd });
  const [, origin, token] = await until(() => /(http:[^#]+)\/#token=(\S+)\n/.exec(server.stdout));
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const reply = await fetch(`${origin}/api/sessions/${id}/resume`, { method: "POST", headers, body: "{}" });
  expect(await reply.text()).toContain("This session ran with --sandbox");
});
