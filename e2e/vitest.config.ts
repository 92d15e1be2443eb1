import { defaultExclude, defineConfig } from "vitest/config";
import { alias } from "../vitest.config.ts";

export default defineConfig({
  root: import.meta.dirname,
  resolve: { alias },
  test: {
    include: ["**/*.test.ts"],
    // The run against the fake agent is part of `pnpm test`.
    exclude: [...defaultExclude, "sequences/**"],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // A file mostly waits for its agent. Each has its own HOME, ports and databases.
    maxWorkers: 2,
  },
});
