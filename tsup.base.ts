import type { Options } from "tsup";

/** How every library package is built: ESM, CommonJS and declarations for each entry. */
export function library(entry: string[] = ["src/index.ts"]): Options {
  return { entry, format: ["esm", "cjs"], dts: true, splitting: true, shims: true, clean: true, target: "node20" };
}
