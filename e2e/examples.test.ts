/** Runs each example as its README says. The PATH is a sandbox's, on which each agent's name is the pinned install. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath, pathToFileURL } from "node:url";
import { claude } from "@turnwise/adapter-claude";
import { createKeeper } from "@turnwise/keeper";
import { claudeCodeSetup, createSandbox, resolveAgent, startScriptedModel } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { setup as codexSetup } from "./agents/codex.ts";
import { setup as ompSetup } from "./agents/omp.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
const SETUPS = { claude: claudeCodeSetup(claude), codex: codexSetup, omp: ompSetup };

/** One project and one home for these agents, each with a scripted model of its own. */
async function machine(...names) {
  const pinned = names.map((name) => ({ name, ...resolveAgent(name) }));
  const runtimes = Object.assign(
    {},
    ...pinned.map(({ name, command, runtimes }) => ({ ...runtimes, [name]: command })),
  );
  const sandbox = await createSandbox({ runtimes });
  onTestFinished(() => sandbox.remove());
  const env = { ...sandbox.env, TSX_TSCONFIG_PATH: join(ROOT, "tsconfig.json") };
  const models = {};
  for (const { name, command } of pinned) {
    const model = await startScriptedModel({ side: SETUPS[name].side });
    onTestFinished(() => model.close());
    Object.assign(env, (await SETUPS[name].prepare({ command, modelUrl: model.url, sandbox, approvals: true })).env);
    models[name] = model;
  }

  function start(script, ...args) {
    const options = { cwd: sandbox.cwd, env, stdio: ["ignore", "pipe", "pipe"] };
    const child = spawn(process.execPath, ["--import", TSX, join(ROOT, script), ...args], options);
    const closed = once(child, "close");
    onTestFinished(async () => {
      child.kill();
      await closed;
    });
    return { child, closed };
  }

  async function run(script, ...args) {
    const { child, closed } = start(script, ...args);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  return { env, models, start, run, path: (name) => join(sandbox.cwd, name) };
}

test("minimal prints the conversation, and denies what needs approval", async () => {
  const { models, run, path } = await machine("claude");
  models.claude.script("Look around", { text: "Looking.", calls: [SETUPS.claude.tools.shell("touch mark")] }, "Empty.");

  const printed = await run("examples/minimal/src/main.ts", "Look around");
  expect(printed).toBe("Looking.\n$ touch mark (declined)\nEmpty.\n[completed]\n");
  expect(existsSync(path("mark"))).toBe(false);
});

test("side-by-side gives each agent's answer and a row", async () => {
  const { models, run, path } = await machine("claude", "codex", "omp");
  for (const [name, model] of Object.entries(models)) {
    model.script("Who are you", { calls: [SETUPS[name].tools.shell("touch mark")] }, `I am ${name}.`);
  }

  const printed = await run("examples/side-by-side/src/main.ts", "Who are you?");
  for (const name of Object.keys(models)) {
    expect(printed).toContain(`## ${name}\nI am ${name}.\n`);
    expect(printed).toMatch(new RegExp(`'${name}' +│ 'completed' +│ +[\\d.]+ +│ +1 +│ +20 `));
  }
  expect(existsSync(path("mark"))).toBe(false);
});

test.each(["claude", "codex"])("approval-policy decides each call of %s", async (name) => {
  const { models, run, path } = await machine(name);
  const { shell, write } = SETUPS[name].tools;
  const calls = [shell("touch listed"), shell("touch other"), write(path("a.txt"), "a\n"), write(path(".env"), "b\n")];
  models[name].script("Get on with it", ...calls.map((call) => ({ calls: [call] })), "Half done.");

  const args = ["--agent", name, "--allow", "touch listed", "Get on with it"];
  const printed = await run("examples/approval-policy/src/main.ts", ...args);
  expect(
    printed
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { allowed: true },
    { allowed: false, reason: "No rule allows the command touch other" },
    { allowed: true },
    { allowed: false, reason: expect.stringContaining("denies writing") },
    { status: "completed", answer: "Half done." },
  ]);
  expect(["listed", "other", ".env"].filter((file) => existsSync(path(file)))).toEqual(["listed"]);
  expect(readFileSync(path("a.txt"), "utf8")).toBe("a\n");
});

test.each(["claude", "codex"])("review-bot gets a typed verdict from %s, which changes nothing", async (name) => {
  const { models, run, path } = await machine(name);
  const review = { verdict: "ok", comments: [{ file: "a.ts", line: 3, text: "A typo." }] };
  const meddle = { calls: [SETUPS[name].tools.shell("touch mark")] };
  models[name].script("Review the changes", meddle, '{"verdict":"fine"}', JSON.stringify(review));

  expect(await run("examples/review-bot/src/main.ts", "--agent", name)).toBe("a.ts:3: A typo.\nVerdict: ok\n");
  expect(existsSync(path("mark"))).toBe(false);
});

test("hand-off has Codex do a job for Claude Code, and report back", async () => {
  const { models, run, path } = await machine("claude", "codex");
  const handOff = SETUPS.claude.tools.mcp("app", "ask_codex", { job: "Write the notes" });
  const relay = ({ messages }) => `Codex says: ${messages.findLast(({ role }) => role === "tool").text}`;
  models.claude.script("Get the notes written", { calls: [handOff] }, relay);
  models.codex.script("Write the notes", { calls: [SETUPS.codex.tools.write(path("notes.txt"), "n\n")] }, "Written.");

  expect(await run("examples/hand-off/src/main.ts", "Get the notes written")).toContain("Codex says: Written.");
  expect(readFileSync(path("notes.txt"), "utf8")).toBe("n\n");
});

test("task-board runs three tasks in worktrees and keepers, with a diff, an undo and a hand-over", {
  timeout: 400_000,
}, async () => {
  const { env, models, run, path } = await machine("claude", "codex");
  const board = (...args) => run("examples/task-board/src/main.ts", ...args);
  const tasks = { typos: "claude", links: "codex", faq: "claude" };
  const git = (line) => execFileSync("git", line.split(" "), { cwd: path("."), env });
  git("init -q");
  git("-c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Start");
  onTestFinished(async () => {
    const keeper = createKeeper({ dir: join(env.HOME, ".task-board/keepers"), setup: "unused.mjs" });
    await Promise.all((await keeper.list()).map(({ id }) => keeper.stop(id)));
  });
  for (const [id, name] of Object.entries(tasks)) {
    const { tools } = SETUPS[name];
    const write = ({ body }) => {
      const [folder] = new RegExp(`${env.HOME}/\\.task-board/worktrees/[\\w-]+/${id}-\\w+`).exec(JSON.stringify(body));
      return { calls: [tools.write(join(folder, `${id}.txt`), "draft\n")] };
    };
    const move = ({ tools: offered }) => ({
      calls: [{ ...offered.find((each) => each.name.endsWith("update_task")), input: { column: "review" } }],
    });
    models[name].script(`Do ${id}`, write, { calls: [tools.shell("touch denied")] }, move, `Did ${id}.`);
  }
  models.codex.script("Try again", ({ body }) => `Knows: ${JSON.stringify(body).includes("Did typos.")}`);

  const added = await board("add", ...Object.entries(tasks).flatMap(([id, name]) => [id, name, `Do ${id}`]));
  expect(added.match(/'review'/g)).toHaveLength(3);
  expect((await board("diff", "links")).match(/^\+.*/gm)).toEqual([expect.stringContaining("links.txt"), "+draft"]);
  expect(await board("undo", "typos")).toMatch(/^Restored .*typos\.txt\n┌/);
  expect(await board("hand-over", "typos", "codex", "Try again")).toContain("Knows: true");
});

test("the command line runs and replays websocket-adapter", async () => {
  const { env, start, run } = await machine();
  const { child } = start("examples/websocket-adapter/src/main.ts", "0");
  const [greeting] = await once(createInterface(child.stdout), "line");
  env.WREN_URL = /ws:\S+/.exec(greeting)[0];
  const adapter = ["--adapter", join(ROOT, "examples/websocket-adapter/src/adapter.ts"), "--json"];
  const turnwise = async (command, ...args) =>
    JSON.parse(await run("packages/cli/src/main.ts", command, ...adapter, ...args));

  const live = await turnwise("run", "--no-store", "--approve", "allow", "--record", "count.jsonl", "Count to 2");
  const replayed = await turnwise("replay", "count.jsonl");
  const items = [
    { text: "Count to 2" },
    { kind: "assistant" },
    { output: "1\n2\n", exitCode: 0 },
    { text: "All counted." },
  ];
  for (const snapshot of [live, replayed]) {
    expect(snapshot).toMatchObject({ diagnostics: [], threads: [{ turns: [{ status: "completed", items }] }] });
  }
});
