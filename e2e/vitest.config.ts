import { defineConfig } from "vitest/config";
import { alias } from "../vitest.config.ts";

export default defineConfig({
  root: import.meta.dirname,
  resolve: { alias },
  test: {
    include: ["**/*.test.ts"],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    fileParallelism: false,
    // Real agents and browsers have races of their own. The report names each test that needed a retry.
    retry: 2,
  },
});
