import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createSandbox, installAgent, resolveAgent, startRig } from "@turnwise/testkit";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";

/** Lays out what npm would. Like npm, it leaves a stub unless the package's install script is allowed. */
const FAKE_NPM = `#!${process.execPath}
const fs = require("node:fs");
const put = (path, text) => {
  fs.mkdirSync(require("node:path").dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
};
const { dependencies, allowScripts } = JSON.parse(fs.readFileSync("package.json"));
const mode = process.env.FAKE_NPM;
fs.appendFileSync(__dirname + "/runs", "x");
for (const [name, version] of Object.entries(dependencies)) {
  put("node_modules/" + name + "/package.json", JSON.stringify({ version }));
  put("node_modules/" + name + "/bin/claude.exe", Buffer.alloc(allowScripts[name] && mode !== "no-scripts" ? 2e6 : 9));
}
if (mode === "fail") throw new Error("the network is down");
if (mode === "stall") setInterval(() => {}, 1000);
for (const file of [".bin/claude", ".bin/pi", ".package-lock.json"]) put("node_modules/" + file, "");
`;

let root = "";
let dir = "";
const runs = () => readFileSync(join(root, "runs"), "utf8").length;

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "agents-"));
  dir = join(root, "agents");
  writeFileSync(join(root, "npm"), FAKE_NPM, { mode: 0o755 });
  vi.stubEnv("PATH", root);
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(root, { recursive: true });
});

describe.skipIf(process.platform === "win32")("installAgent", () => {
  test("installs once, tells its progress, and the agent resolves to its own folder", async () => {
    const progress = [];
    expect(() => resolveAgent("claude", { dir })).toThrow(/not installed in .*installAgent\("claude"\)/);
    await installAgent("claude", { dir, onProgress: (line) => progress.push(line) });
    await installAgent("claude", { dir, onProgress: (line) => progress.push(line) });

    expect(runs()).toBe(1);
    expect(progress[0]).toMatch(/^Installing @anthropic-ai\/claude-code@\d/);
    expect(progress.at(-1)).toMatch(/^Installed claude/);
    expect(resolveAgent("claude", { dir }).command).toBe(join(dir, "claude/node_modules/.bin/claude"));
    expect(readdirSync(dir)).toEqual(["claude"]);
  });

  test.each([
    ["npm never finished", ".package-lock.json", undefined],
    ["another version is there", "@anthropic-ai/claude-code/package.json", '{"version":"0.0.1"}'],
    ["the binary is still a stub", "@anthropic-ai/claude-code/bin/claude.exe", "stub"],
  ])("repairs an install in which %s", async (_, file, text) => {
    await installAgent("claude", { dir });
    const path = join(dir, "claude/node_modules", file);
    if (text === undefined) rmSync(path);
    else writeFileSync(path, text);
    expect(() => resolveAgent("claude", { dir })).toThrow("not installed");
    await installAgent("claude", { dir });
    expect(resolveAgent("claude", { dir }).version).toBe("2.1.358");
  });

  test.each([
    ["fail", "the network is down"],
    ["no-scripts", "install script of @anthropic-ai/claude-code"],
  ])("leaves nothing behind, and says why, when npm's mode is %s", async (mode, message) => {
    vi.stubEnv("FAKE_NPM", mode);
    await expect(installAgent("claude", { dir })).rejects.toThrow(message);
    expect(readdirSync(dir)).toEqual([]);
  });

  test("says that npm is missing", async () => {
    rmSync(join(root, "npm"));
    await expect(installAgent("claude", { dir })).rejects.toThrow(/npm did not run.*ENOENT/);
  });

  test("can be aborted", async () => {
    vi.stubEnv("FAKE_NPM", "stall");
    const abort = new AbortController();
    const install = installAgent("claude", { dir, signal: abort.signal });
    await vi.waitUntil(() => existsSync(join(root, "runs")), { timeout: 30_000 });
    abort.abort();
    await expect(install).rejects.toMatchObject({ code: "aborted" });
    expect(readdirSync(dir)).toEqual([]);
  });

  test("several at once leave one whole agent", async () => {
    await Promise.all([1, 2, 3].map(() => installAgent("claude", { dir })));
    expect([resolveAgent("claude", { dir }).version, readdirSync(dir)]).toEqual(["2.1.358", ["claude"]]);
  });

  test("refuses a name that is not pinned", async () => {
    await expect(installAgent("constructor", { dir })).rejects.toMatchObject({ code: "invalid_argument" });
  });

  test.runIf(process.version.startsWith("v20."))("an agent that needs a newer Node gets the kept one", async () => {
    await installAgent("pi", { dir });
    expect(() => resolveAgent("pi", { dir })).toThrow("needs Node 22.19");
    const node = join(dir, "node/bin/node");
    mkdirSync(dirname(node), { recursive: true });
    writeFileSync(node, "");
    expect(resolveAgent("pi", { dir }).runtimes).toEqual({ node });
  });
});

test("a sandbox passes on nothing of this process's environment or PATH", async () => {
  vi.stubEnv("SOME_API_KEY", "secret");
  const sandbox = await createSandbox();
  expect(JSON.stringify(sandbox.env)).not.toContain("secret");
  expect(sandbox.env.PATH.split(delimiter)).not.toContain(root);
  expect(await sandbox.write("~/.agent/settings.json", "{}")).toBe(join(sandbox.env.HOME, ".agent/settings.json"));
  expect(await sandbox.write("src/a.txt", "a")).toBe(join(sandbox.cwd, "src/a.txt"));
  await sandbox.remove();
  expect([existsSync(sandbox.cwd), existsSync(sandbox.home)]).toEqual([false, false]);
});

test("a rig whose set-up throws leaves no sandbox and no model", async () => {
  let given = {};
  const prepare = (context) => {
    given = context;
    throw new Error("bad set-up");
  };
  await expect(startRig({ name: "mine", tools: {}, prepare })).rejects.toThrow("bad set-up");
  expect(existsSync(given.sandbox.cwd)).toBe(false);
  await expect(fetch(given.modelUrl)).rejects.toThrow();
});
