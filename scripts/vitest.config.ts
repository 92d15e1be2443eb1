import { defineConfig } from "vitest/config";
import { alias } from "../vitest.config.ts";

/** Checks of the repository itself. They read the built packages. */
export default defineConfig({
  root: import.meta.dirname,
  resolve: { alias },
  test: { include: ["**/*.test.ts"], testTimeout: 600_000, reporters: "minimal" },
});
