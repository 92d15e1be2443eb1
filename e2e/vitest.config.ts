import { defineConfig } from "vitest/config";
import { alias } from "../vitest.config.ts";

export default defineConfig({
  root: import.meta.dirname,
  resolve: { alias },
  test: { include: ["**/*.test.ts"], testTimeout: 180_000, hookTimeout: 180_000, fileParallelism: false },
});
