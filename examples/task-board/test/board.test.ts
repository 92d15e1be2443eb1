import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Board } from "../src/board.ts";

// Each keeper compiles the sources as it starts.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

const root = mkdtempSync(join(tmpdir(), "board-"));
const repo = join(root, "repo");
const IDS = ["a", "b", "c"];
/** Each call is as a new process would make it. The test runner's loader is not one that a keeper could inherit. */
const board = () =>
  new Board(repo, join(root, "data"), { setup: new URL("agents.ts", import.meta.url), execArgv: ["--import", "tsx"] });

let replies: string[];
beforeAll(async () => {
  execFileSync("git", ["init", "-q", repo]);
  execFileSync("git", "-c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Start".split(" "), {
    cwd: repo,
  });
  replies = await Promise.all(IDS.map((id) => board().add(id, "first", id)));
});
afterAll(async () => {
  await Promise.all(IDS.map((id) => board().stop(id)));
  rmSync(root, { recursive: true });
});

test("three tasks run at once under the policy, each in its own folder, and move themselves", async () => {
  expect(replies).toEqual(IDS.map(() => "The push was declined."));
  expect(board().tasks()).toEqual(IDS.map((id) => ({ id, agent: "first", column: "review" })));
  for (const id of IDS) expect((await board().diff(id)).map(({ path }) => basename(path))).toEqual([`${id}.txt`]);
  expect(readdirSync(repo)).toEqual([".git"]);
});

test("an undo takes the files back, also once the task's keeper has exited", async () => {
  await board().stop("b");
  const [path] = await board().undo("b");
  expect([basename(path), existsSync(path), board().tasks()[1].column]).toEqual(["b.txt", false, "doing"]);
});

test("another agent takes over with the conversation and the tool", async () => {
  expect(await board().handOver("c", "second", "Go on")).toContain("The push was declined.");
  expect(board().tasks()[2]).toEqual({ id: "c", agent: "second", column: "blocked" });
});

test("a task's name can't leave the board's folder", async () => {
  await expect(board().add("../x", "first", "x")).rejects.toThrow("A task's name");
});
