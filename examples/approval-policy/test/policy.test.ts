import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { createSandbox, fakeAgent } from "@turnwise/testkit";
import { expect, test } from "vitest";
import { runUnattended } from "../src/run.ts";

test("each call is decided and logged, and the turn goes on", async () => {
  await using sandbox = await createSandbox();
  await symlink(sandbox.home, join(sandbox.cwd, "link"), "junction");
  const agent = fakeAgent(async (turn) => {
    for (const command of ["npm test", "npm test; touch x"]) await turn.command(command);
    for (const path of ["src/new.ts", "../b.ts", "link/a.ts", ".git/config"]) await turn.write(path, "x");
    await turn.fetch("https://example.com");
    turn.say("Done");
  });
  const entries = [];
  const log = (entry) => entries.push(entry);
  const turn = await runUnattended(agent, "Fix it", { cwd: sandbox.cwd, commands: ["npm test"], log });

  expect(entries.map(({ reason }) => reason)).toEqual([
    undefined,
    "No rule allows the command touch x",
    undefined,
    "No rule allows writing ../b.ts",
    "No rule allows writing link/a.ts",
    'The rule {"write":"**/.*"} denies writing .git/config',
    "No rule allows fetching https://example.com",
  ]);
  expect(turn).toMatchObject({ status: "completed", text: "Done" });
  expect(turn.items.filter(({ status }) => status === "declined")).toHaveLength(5);
});
