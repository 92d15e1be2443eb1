import { fileURLToPath } from "node:url";
import type { Options } from "tsup";
import { bundledLicences } from "../../tsup.base.ts";
import { inspector } from "../inspector/tsup.config.ts";

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url)).replaceAll("\\", "/");

/**
 * The command is one bundle, from the workspace's sources, split so that each subcommand loads only what it needs.
 * It builds from any working directory and with no other package built, which an install from git relies on.
 */
const command: Options = {
  entry: [here("src/main.ts")],
  outDir: here("dist"),
  tsconfig: here("../../tsconfig.json"),
  format: "esm",
  target: "node20",
  clean: ["!inspector/**"],
  noExternal: [/^(?!(?:libsql|pg)$)/],
  external: ["libsql", "pg"],
  // For the bundled packages that are CommonJS.
  banner: {
    js: 'import { createRequire as toRequire } from "node:module"; const require = toRequire(import.meta.url);',
  },
  esbuildPlugins: [bundledLicences],
};

export default [command, inspector(here("dist/inspector"))];
