import { execFile } from "node:child_process";
import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { claude } from "@turnwise/adapter-claude";
import { agentsFolder, claudeCodeSetup, resolveAgent, startRig } from "@turnwise/testkit";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { FROM_GIT, FROM_TARBALLS, ROOT } from "./installs/places.ts";

const run = promisify(execFile);

beforeAll(() => expect(existsSync(FROM_GIT), "Run `pnpm install:live` first.").toBe(true));

async function scripted() {
  const rig = await startRig(claudeCodeSetup(claude));
  onTestFinished(() => rig.close());
  rig.model.script("Greet", { calls: [rig.tools.shell("echo hello")] }, { text: "Done." });
  return { command: resolveAgent("claude").command, options: { cwd: rig.options.cwd, env: rig.options.env } };
}

const GREETED = {
  status: "completed",
  items: [{ text: "Greet" }, { output: expect.stringContaining("hello") }, { text: "Done." }],
};

describe("the packed core and one adapter, installed with npm", () => {
  const modules = join(FROM_TARBALLS, "node_modules");

  test("pull in zod alone, and weigh under 1 MB", () => {
    const visible = (folder) => readdirSync(folder).filter((name) => !name.startsWith("."));
    expect([visible(modules), visible(join(modules, "@turnwise"))]).toEqual([
      ["@turnwise", "zod"],
      ["adapter-claude", "core"],
    ]);
    const paths = readdirSync(join(modules, "@turnwise"), { recursive: true }).map((name) =>
      join(modules, "@turnwise", name),
    );
    // A folder's own size depends on the file system.
    const files = paths.map((path) => statSync(path)).filter((each) => each.isFile());
    expect(files.reduce((sum, { size }) => sum + size, 0)).toBeLessThan(1e6);
  });

  test.each([
    [
      "app.mjs",
      'import { openSession } from "@turnwise/core/node"; import { claude } from "@turnwise/adapter-claude";',
    ],
    [
      "app.cjs",
      'const { openSession } = require("@turnwise/core/node"); const { claude } = require("@turnwise/adapter-claude");',
    ],
  ])("drive the real agent from %s", async (name, imports) => {
    const { command, options } = await scripted();
    const app = `openSession(claude({ command: process.argv[2] }), { onApproval: () => "allow" }).then(async (session) => {
      console.log(JSON.stringify(await session.prompt("Greet")));
      await session.close();
    });`;
    writeFileSync(join(FROM_TARBALLS, name), imports + app);
    const { stdout } = await run(process.execPath, [join(FROM_TARBALLS, name), command], options);
    expect(JSON.parse(stdout)).toMatchObject(GREETED);
  });
});

describe("the command, installed from the repository's git URL", () => {
  const turnwise = (args, options) =>
    run(join(FROM_GIT, "node_modules/.bin/turnwise"), args, { cwd: FROM_GIT, ...options });

  test("replays a recording, and has the inspector's page", async () => {
    const { stdout } = await turnwise([
      "replay",
      join(ROOT, "test-fixtures/recordings/claude/subagent-background.jsonl"),
      "--json",
    ]);
    expect(JSON.parse(stdout).threads).toHaveLength(2);
    expect(readdirSync(join(FROM_GIT, "node_modules/turnwise-workspace/packages/cli/dist/inspector"))).toContain(
      "index.html",
    );
  });

  test("runs the real agent, and stores the session", async () => {
    const { command, options } = await scripted();
    const { stdout } = await turnwise(["run", "--command", command, "--approve", "allow", "--json", "Greet"], options);
    expect(JSON.parse(stdout).threads[0].turns).toMatchObject([GREETED]);
    expect((await turnwise(["sessions"], options)).stdout).toContain("Greet");
  });

  test("runs the demo", async () => {
    const { stdout } = await turnwise(["demo"], { env: { ...process.env, TURNWISE_AGENTS_DIR: agentsFolder() } });
    expect(stdout).toContain("all 3 tests pass");
  });
});
