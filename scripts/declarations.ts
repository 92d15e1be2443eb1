/** The packages' type declarations: emitted file by file in one run of `tsc`, then bundled for each library. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { Plugin } from "rollup";
import { entriesOf, PACKAGES, type Package, ROOT } from "./workspace.ts";

/** The `outDir` of `tsconfig.build.json`. */
const EMITTED = join(ROOT, "node_modules/.cache/declarations");

const PUBLIC_ENTRIES = PACKAGES.flatMap(({ name, exports = {} }) =>
  Object.keys(exports).map((key) => name + key.slice(1)),
);

/** Inferred types nest so deeply that spaces would be a third of the file. */
const indentWithTabs: Plugin = {
  name: "indent-with-tabs",
  renderChunk: (code) => code.replace(/^(?: {4})+/gm, (spaces) => "\t".repeat(spaces.length / 4)),
};

export async function emitDeclarations(): Promise<void> {
  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  const child = spawn(process.execPath, [tsc, "-p", "tsconfig.build.json"], { cwd: ROOT, stdio: "inherit" });
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error("tsc could not emit the declarations.");
}

/** Writes one file of declarations for each entry and format, with only what the entry reaches. */
export async function bundleDeclarations(library: Package): Promise<void> {
  const [{ rollup }, { dts }] = await Promise.all([import("rollup"), import("rollup-plugin-dts")]);
  const source = join(EMITTED, library.id, "src");
  const dir = join(library.folder, "dist");
  const entries = entriesOf(library);

  // An inferred type may be written as a path into another package, which would not resolve once installed.
  function external(id: string, importer = ""): boolean {
    const own = id.startsWith(".") || isAbsolute(id);
    const leaves = own && relative(source, resolve(dirname(importer), id)).startsWith("..");
    if (leaves || (id.startsWith("@turnwise/") && !PUBLIC_ENTRIES.includes(id))) {
      throw new Error(
        `${relative(EMITTED, importer)} needs a type from ${id}, which is not public. Annotate the export.`,
      );
    }
    return !own;
  }

  const input = Object.fromEntries(entries.map((name) => [name, join(source, `${name}.d.ts`)]));
  const bundle = await rollup({
    input,
    external,
    plugins: [dts({ respectExternal: true }), indentWithTabs],
    logLevel: "silent",
  });
  const write = (extension: string): Promise<unknown> =>
    bundle.write({ dir, entryFileNames: `[name].${extension}`, chunkFileNames: `chunk-[hash].${extension}` });
  await write("d.cts");
  if (library.id !== "core") await write("d.ts");
  // One set serves both of core's formats. That keeps the package small, and a class one type in both.
  else for (const name of entries) writeFileSync(join(dir, `${name}.d.ts`), `export * from "./${name}.cjs";\n`);
}
