import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder, turnwise } from "./built.ts";

const AGENT = ["--adapter", join(import.meta.dirname, "fake.mjs")];

test("a tracked run in a worktree has a patch, an undo, a rewind and a hand-over", { timeout: 180_000 }, async () => {
  const home = temporaryFolder();
  const cwd = join(home, "project");
  const env = { HOME: home, PATH: process.env.PATH };
  const git = (args, input) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd, env, input });
  const cli = (...args) => turnwise(args, { cwd, env });
  mkdirSync(cwd);
  git(["init", "-q"]);
  git(["commit", "-qm", "first", "--allow-empty"]);

  const first = await cli("run", ...AGENT, "--approve", "allow", "--track", "--worktree", "task", "write one");
  const id = /resume (\S+)/.exec(first.stderr)[1];
  const file = join(/Working in (.*)/.exec(first.stderr)[1], "a.txt");
  await cli("resume", id, ...AGENT, "--approve", "allow", "write two");
  expect(existsSync(join(cwd, "a.txt"))).toBe(false);
  for (const turn of ["1", "2"]) git(["apply"], (await cli("diff", id, turn)).stdout);
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("write two\n");

  writeFileSync(file, "mine");
  expect(await cli("undo", id, "2")).toMatchObject({ code: 3, stderr: expect.stringContaining("a.txt") });
  expect(await cli("undo", id, "2", "--force", "--rewind", ...AGENT)).toMatchObject({
    code: 0,
    stdout: "Restored a.txt\n",
  });
  expect(readFileSync(file, "utf8")).toBe("write one\n");

  expect((await cli("resume", id, "--agent", "codex", "go")).stderr).toContain("--hand-over");
  const { stdout } = await cli("resume", id, ...AGENT, "--hand-over", "--print", "recall", "--", "other");
  expect([stdout.includes("write one"), stdout.includes("write two")]).toEqual([true, false]);

  await cli("rm", id);
  expect(readdirSync(join(home, ".local/share/turnwise/checkpoints"))).toEqual([]);
});
