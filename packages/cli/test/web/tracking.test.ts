import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openSession } from "@turnwise/core/node";
import { fakeAgent } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { isTooLarge, workspaceFor } from "../../src/web/tracking.ts";

function folderWith(count) {
  const cwd = mkdtempSync(join(tmpdir(), "turnwise-size-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "built"));
  for (let index = 0; index < count; index++) writeFileSync(join(cwd, "built", `${index}`), "");
  return cwd;
}

test("a folder is too large by its files or its bytes, and what git ignores doesn't count", async () => {
  const cwd = folderWith(10);
  const limits = { files: 5, bytes: 1e6 };
  writeFileSync(join(cwd, ".gitignore"), "built\n");
  expect(await isTooLarge(cwd, limits)).toBe(true);
  execFileSync("git", ["init", "--quiet"], { cwd });
  expect(await isTooLarge(cwd, limits)).toBe(false);
  writeFileSync(join(cwd, "data"), Buffer.alloc(1e6));
  expect(await isTooLarge(cwd, limits)).toBe(true);
});

test("a session in a large folder starts untracked, and says so", async () => {
  const session = await openSession(fakeAgent(), { cwd: folderWith(20_001) });
  onTestFinished(() => session.close());
  const changes = await workspaceFor(undefined).trackChanges(session);
  const turn = await session.prompt("Go");
  expect(turn.items).toContainEqual(expect.objectContaining({ kind: "notice", code: "not_tracked" }));
  await expect(changes.diff()).rejects.toMatchObject({
    code: "unsupported",
    message: expect.stringMatching(/--changes/),
  });
  expect(workspaceFor(false)).toBeUndefined();
}, 60_000);
