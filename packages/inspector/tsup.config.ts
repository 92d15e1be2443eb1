import { fileURLToPath } from "node:url";
import type { Options } from "tsup";
import { bundledLicences } from "../../tsup.base.ts";

/** An absolute path with forward slashes, since tsup reads some paths as globs. */
const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url)).replaceAll("\\", "/");

/** Builds the page into static files, from any working directory, with the workspace's packages taken from source. */
export function inspector(outDir: string = here("dist")): Options {
  return {
    name: "inspector",
    entry: { inspector: here("src/main.tsx") },
    outDir,
    publicDir: here("public"),
    tsconfig: here("../../tsconfig.json"),
    format: "esm",
    platform: "browser",
    target: ["chrome123", "firefox125", "safari17.5"],
    outExtension: () => ({ js: ".js" }),
    noExternal: [/./],
    define: { "process.env.NODE_ENV": '"production"' },
    esbuildOptions(options) {
      options.jsx = "automatic";
    },
    esbuildPlugins: [bundledLicences],
    splitting: false,
    minify: true,
    clean: true,
  };
}

export default inspector();
