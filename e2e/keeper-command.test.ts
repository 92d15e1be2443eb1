/** `run --detach`, `attach`, `stop` and `serve --keep` of the built command. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { createKeeper } from "@turnwise/keeper";
import { claudeCodeSetup, resolveAgent, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { start, temporaryFolder, turnwise } from "../packages/cli/test/built.ts";
import { launchChromium } from "./browser.ts";
import { until } from "./keeper/stage.ts";

const FAKE = ["--adapter", join(import.meta.dirname, "../packages/cli/test/fake.mjs")];

/** A folder for the command's keepers, which are stopped when the test ends. */
function keepers() {
  const folder = temporaryFolder();
  const all = () => readdirSync(folder).map((name) => createKeeper({ dir: join(folder, name), setup: "unused.mjs" }));
  onTestFinished(async () => {
    for (const keeper of all()) for (const { id } of await keeper.list()) await keeper.stop(id);
  });
  return { TURNWISE_KEEPERS: folder, list: async () => (await Promise.all(all().map((each) => each.list()))).flat() };
}

test("a detached run waits at its approval until attach answers it, and stop ends it", async () => {
  const cwd = temporaryFolder();
  const { list, ...env } = keepers();
  const command = (...args) => turnwise(args, { cwd, env });
  const detached = await command("run", "--detach", ...FAKE, "tidy");
  expect(detached).toMatchObject({ code: 0, stderr: expect.stringContaining("turnwise attach") });
  const id = detached.stdout.trim();

  const waiting = start(["attach", id], { cwd, env });
  await until(() => waiting.stderr.includes("waiting for an answer"));
  waiting.child.kill("SIGTERM");
  expect(await waiting.done).toMatchObject({ code: 130, stdout: expect.stringContaining("rm -r build") });
  expect(await command("attach", id.slice(0, 8), "--approve", "allow", "--print")).toMatchObject({
    code: 0,
    stdout: "completed completed\n",
    stderr: "",
  });
  const { stdout } = await command("attach", id, "--events", "hello");
  const events = stdout.trim().split("\n").map(JSON.parse);
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.filter(({ type }) => type === "turn.ended")).toHaveLength(2);

  expect([(await command("stop", id)).code, await list()]).toEqual([0, []]);
  expect(await command("attach", id, "--print")).toMatchObject({ code: 0, stdout: "hello\n" });
  expect(await command("attach", id, "more")).toMatchObject({ code: 2, stderr: expect.stringContaining("resume") });
});

test("a detached run has its policy, and a failure to start is told", async () => {
  const cwd = temporaryFolder();
  const { list, ...env } = keepers();
  const command = (...args) => turnwise(args, { cwd, env });
  writeFileSync(join(cwd, "policy.json"), '{"allow":[{"command":"ls"}],"otherwise":"deny"}');
  const { stdout } = await command("run", "--detach", ...FAKE, "--policy", "policy.json", "tidy");
  expect((await command("attach", stdout.trim(), "--print")).stdout).toBe("declined completed\n");
  expect(await command("run", "--detach", "hello")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("npm install -g @anthropic-ai/claude-code"),
  });
  expect(await list()).toHaveLength(1);
});

test("in Chromium, an approval that opened before a restart of serve --keep is answered after it", {
  timeout: 400_000,
}, async () => {
  const rig = await startRig(claudeCodeSetup(claude), { approvals: true });
  onTestFinished(() => rig.close());
  const { list, ...folder } = keepers();
  const { cwd } = rig.options;
  const PATH = dirname(resolveAgent("claude").command) + delimiter + rig.options.env.PATH;
  const env = { ...rig.options.env, ...folder, PATH, TURNWISE_TOKEN: "chosen" };
  rig.model.script("Look", { calls: [rig.tools.shell('echo "[$TURNWISE_TOKEN]" | tee seen')] }, "Nothing there.");
  async function serve(port) {
    const server = start(["serve", "--keep", "--agent", "claude", "--no-open", "--port", port], { cwd, env });
    const [url] = await until(() => /http:\S+/.exec(server.stdout));
    return { ...server, url };
  }

  const [first, browser] = await Promise.all([serve("0"), launchChromium()]);
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(`${first.url}#token=chosen`);
  await page.getByRole("textbox", { name: "Prompt" }).fill("Look around");
  await page.getByRole("button", { name: "Start" }).click();
  const allow = page.getByRole("button", { name: "Allow", exact: true });
  await allow.waitFor();
  const [{ pid, agentPid }] = await list();
  first.child.kill("SIGKILL");
  await first.done;

  const second = await serve(new URL(first.url).port);
  expect(existsSync(join(cwd, "seen"))).toBe(false);
  await allow.click();
  await page.locator('.turn-end[data-status="completed"]').waitFor();
  expect(readFileSync(join(cwd, "seen"), "utf8")).toBe("[]\n");
  second.child.kill("SIGTERM");
  expect((await second.done).code).toBe(0);
  expect(await list()).toMatchObject([{ pid, agentPid, status: "idle" }]);
});
