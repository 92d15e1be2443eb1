import { rmSync, writeFileSync } from "node:fs";
import type { Options } from "tsup";
import { library } from "../../tsup.base.ts";

const ENTRIES = ["index", "adapter", "kit", "node", "store"];

// `diff` and `tinyexec` are dev dependencies and so get bundled: core depends on zod alone.
const shared: Options = { ...library(ENTRIES.map((name) => `src/${name}.ts`)), clean: false };

/** One set of declarations serves both formats. That keeps the package small, and a class one type in both. */
async function writeEsmDeclarations(): Promise<void> {
  for (const name of ENTRIES) writeFileSync(`dist/${name}.d.ts`, `export * from "./${name}.cjs";\n`);
}

// The two builds run at once, so neither may clean.
rmSync("dist", { recursive: true, force: true });

export default [
  { ...shared, format: "cjs" },
  { ...shared, format: "esm", dts: false, onSuccess: writeEsmDeclarations },
] satisfies Options[];
