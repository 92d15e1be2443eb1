import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { alias } from "../../../vitest.config.ts";
import { CURRENT_MAJORS } from "./folder.ts";

/** The AI SDK bridge's own tests, against the current major of `ai`. */
export default defineConfig({
  root: join(import.meta.dirname, "../../.."),
  resolve: { alias: [...alias, { find: /^ai$/, replacement: join(CURRENT_MAJORS, "node_modules/ai/dist/index.js") }] },
  test: {
    include: ["packages/bridge-ai-sdk/test/*.test.ts", "e2e/bridges/current/*.check.ts"],
    testTimeout: 60_000,
    maxWorkers: 1,
  },
});
