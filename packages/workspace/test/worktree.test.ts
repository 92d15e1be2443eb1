import { existsSync } from "node:fs";
import { createWorktree } from "@turnwise/workspace";
import { expect, test } from "vitest";
import { COMMITTED, project } from "./project.ts";

test("many can be made and removed at once, outside the repository, and their branches stay", async () => {
  const { cwd: repo, host, sh } = project(`echo 0 >a; ${COMMITTED}`);
  const config = sh("cat .git/config");
  const trees = await Promise.all(
    Array.from({ length: 12 }, (_, i) => createWorktree({ repo, host, branch: `task/${i}` })),
  );
  expect(trees.map(({ path }) => sh("git branch --show-current; cat a", path))).toEqual(
    trees.map(({ branch }) => `${branch}\n0\n`),
  );
  expect([sh("git status --porcelain"), sh("cat .git/config")]).toEqual(["", config]);
  await Promise.all(trees.map((tree) => tree[Symbol.asyncDispose]()));
  expect([trees.filter(({ path }) => existsSync(path)), sh("git branch | wc -l").trim()]).toEqual([[], "13"]);
});

test.each([
  ["echo 1 >a", "a"],
  ["git config status.showUntrackedFiles no; echo 1 >new", "new"],
  ["git checkout -q --detach; git commit -qm x --allow-empty", "detached"],
])("after `%s` it is removed only by force", async (script, words) => {
  const { cwd: repo, host, sh } = project(`echo 0 >a; ${COMMITTED}`);
  const tree = await createWorktree({ repo, host, branch: "task" });
  sh(script, tree.path);
  await expect(tree.remove()).rejects.toMatchObject({ code: "conflict", message: expect.stringContaining(words) });
  await tree[Symbol.asyncDispose]();
  expect(existsSync(tree.path)).toBe(true);
  await tree.remove({ force: true });
  expect(existsSync(tree.path)).toBe(false);
});

test("a branch has one worktree, which can be taken up again", async () => {
  const { cwd: repo, host } = project(COMMITTED);
  const { path } = await createWorktree({ repo, host, branch: "task" });
  await expect(createWorktree({ repo, host, branch: "task" })).rejects.toMatchObject({ code: "conflict" });
  expect((await createWorktree({ repo, host, branch: "task", reuse: true })).path).toBe(path);
});

test.each([
  [":", { branch: "task" }, "not in a git repository"],
  ["git init -q", { branch: "task" }, "from HEAD"],
  [COMMITTED, { branch: "--force" }, "not a name"],
  [COMMITTED, { branch: "a b" }, "not a name"],
  [COMMITTED, { branch: "HEAD" }, "not a name"],
  [COMMITTED, { branch: "task", from: "nowhere" }, "from nowhere"],
])("after `%s`, %j is refused", async (setup, options, words) => {
  const { cwd: repo, host } = project(setup);
  const refusal = { code: "invalid_argument", message: expect.stringContaining(words) };
  await expect(createWorktree({ repo, host, ...options })).rejects.toMatchObject(refusal);
});
