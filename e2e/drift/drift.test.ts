import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { createSandbox, PINNED_AGENTS } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { reportOf } from "./report.ts";

test("an agent whose newest release can't be installed is not checked, and the others are still tried", async () => {
  // This registry lists one release of Codex and has no tarball of it. It has nothing else.
  const registry = createServer(({ url }, response) => {
    const name = "@openai/codex";
    const release = { name, version: "99.0.0", dist: { tarball: `${address}/gone.tgz` } };
    response.statusCode = decodeURIComponent(url) === `/${name}` ? 200 : 404;
    response.end(JSON.stringify({ name, "dist-tags": { latest: "99.0.0" }, versions: { "99.0.0": release } }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void registry.close());
  await once(registry, "listening");
  const address = `http://127.0.0.1:${registry.address().port}`;
  const { home, remove } = await createSandbox();
  onTestFinished(remove);

  const env = { PATH: process.env.PATH, HOME: home, TURNWISE_AGENTS_DIR: home, npm_config_registry: address };
  const args = ["--import", "tsx", "e2e/drift/main.ts", "codex", "gemini"];
  const cwd = join(import.meta.dirname, "../..");
  const { code, stdout } = await promisify(execFile)(process.execPath, args, { cwd, env }).catch((error) => error);
  expect(stdout).toContain(`| codex | ${PINNED_AGENTS.codex.packages["@openai/codex"]} | 99.0.0 | not checked |`);
  expect(stdout).toContain("Could not install @openai/codex@99.0.0");
  expect(stdout).toMatch(/^\| gemini \| .* \| unknown \| not checked \|$/m);
  expect(code).toBe(1);
});

test("the report names what failed, with an agent's words kept as text", () => {
  const failed = { status: "failed", fullName: "items", failureMessages: ["Error: new\n# <b>item</b>\n    at x.ts:1"] };
  const testResults = [{ name: "ledger", message: "", assertionResults: [failed, { status: "passed" }] }];
  const report = reportOf([
    { agent: "a", pinned: "1.0.0", newest: "1.1.0", results: { numPassedTests: 1, testResults } },
    { agent: "b", pinned: "2.0.0", newest: "2.0.0", results: { numPassedTests: 3, testResults: [] } },
  ]);
  expect(report).toContain("| a | 1.0.0 | 1.1.0 | 1 passed, 1 failed |\n| b | 2.0.0 | the same | 3 passed, 0 failed |");
  expect(report).toMatch(/## What changed in a\n\n {4}items\n {4}Error: new\n {4}# <b>item<\/b>$/);
});
