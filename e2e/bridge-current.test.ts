import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentsFolder } from "@turnwise/testkit";
import { beforeAll, expect, test } from "vitest";
import { CURRENT_MAJORS } from "./bridges/current/folder.ts";

const ROOT = join(import.meta.dirname, "..");
const NODE =
  Number.parseInt(process.versions.node, 10) >= 22
    ? process.execPath
    : join(agentsFolder(), "node", process.platform === "win32" ? "node.exe" : "bin/node");

function expectSuccess(script: string, ...args: string[]): void {
  const { status, stdout, stderr, error } = spawnSync(NODE, [join(ROOT, "node_modules", script), ...args], {
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  expect(status, `${error ?? ""}${stdout}${stderr}`).toBe(0);
}

beforeAll(() => {
  expect(existsSync(join(CURRENT_MAJORS, "node_modules/ai")), "run tsx e2e/bridges/current/install.ts").toBe(true);
  expect(existsSync(NODE), "run tsx e2e/install.ts pi, which installs Node 24").toBe(true);
});

test("the AI SDK bridge passes its tests against the current major of ai", { timeout: 600_000 }, () => {
  expectSuccess("vitest/vitest.mjs", "run", "--config", join(import.meta.dirname, "bridges/current/vitest.config.ts"));
});

test("and it type-checks against it", () => {
  const config = join(CURRENT_MAJORS, "tsconfig.json");
  const compilerOptions = {
    typeRoots: [join(ROOT, "node_modules/@types")],
    paths: { ai: ["./node_modules/ai"], "@turnwise/core": [join(ROOT, "packages/core/src/index.ts")] },
  };
  const include = [join(ROOT, "packages/bridge-ai-sdk/src")];
  writeFileSync(config, JSON.stringify({ extends: join(ROOT, "tsconfig.base.json"), compilerOptions, include }));
  expectSuccess("typescript/bin/tsc", "--project", config);
});
