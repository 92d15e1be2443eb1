import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const packages = fileURLToPath(new URL("packages", import.meta.url));

/** Tests import the workspace's packages from source, so one test runs with no build. */
export const alias = [
  { find: /^@turnwise\/([\w-]+)\/([\w-]+)$/, replacement: `${packages}/$1/src/$2.ts` },
  { find: /^@turnwise\/([\w-]+)$/, replacement: `${packages}/$1/src/index.ts` },
];

export default defineConfig({
  resolve: { alias },
  test: {
    include: ["{packages,examples}/*/test/**/*.test.{ts,tsx}", "e2e/sequences/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // The default leaves a core free, which on two cores doubles the time.
    maxWorkers: "100%",
    // Failures and the totals. `--reporter=verbose` names every test.
    reporters: "minimal",
  },
});
