/**
 * Builds the packages: pnpm build [FOLDER...]
 *
 * A library's entries are its `exports`: `dist/NAME.js` is built from `src/NAME.ts`. tsup bundles them while one `tsc`
 * emits the declarations of all. A package that exports no code is built by its own `tsup.config.ts`.
 */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type Options } from "tsup";
import { bundledLicences } from "../tsup.base.ts";
import { bundleDeclarations, emitDeclarations } from "./declarations.ts";
import { entriesOf, PACKAGES, type Package, PUBLISHED, ROOT } from "./workspace.ts";

function libraryOptions(library: Package): Options[] {
  const entries = entriesOf(library);
  const shared: Options = {
    entry: Object.fromEntries(entries.map((name) => [name, join(library.folder, "src", `${name}.ts`)])),
    outDir: join(library.folder, "dist"),
    tsconfig: join(ROOT, "tsconfig.base.json"),
    // Development dependencies get bundled, which is how core depends on zod alone.
    external: [/^@turnwise\//, ...Object.keys({ ...library.dependencies, ...library.peerDependencies })],
    splitting: entries.length > 1,
    shims: true,
    target: "node20",
    esbuildPlugins: [bundledLicences],
  };
  // Every install carries both copies. The ESM one is there to be read, and the other is kept small.
  const small: Options = {
    minify: true,
    keepNames: true,
    // This has Rollup turn split chunks into CommonJS. tsup's default for that breaks minified classes.
    treeshake: shared.splitting,
    esbuildOptions: (options) => void Object.assign(options, { lineLimit: 160 }),
  };
  return [
    { ...shared, format: "esm" },
    { ...shared, ...small, format: "cjs" },
  ];
}

async function bundle(each: Package): Promise<void> {
  rmSync(join(each.folder, "dist"), { recursive: true, force: true });
  const configs: Options | Options[] = libraries.includes(each)
    ? libraryOptions(each)
    : (await import(pathToFileURL(join(each.folder, "tsup.config.ts")).href)).default;
  await Promise.all([configs].flat().map((options) => build({ ...options, config: false, silent: true })));
}

function packageIn(id: string): Package {
  const found = PACKAGES.find((each) => each.id === id);
  if (found) return found;
  console.error(`There is no package in packages/${id}. Choose from ${PACKAGES.map((each) => each.id).join(", ")}.`);
  process.exit(2);
}

const chosen = process.argv.length > 2 ? process.argv.slice(2).map(packageIn) : PUBLISHED;
const libraries = chosen.filter((each) => entriesOf(each).length > 0);
try {
  await Promise.all([libraries.length > 0 && emitDeclarations(), ...chosen.map(bundle)]);
  for (const library of libraries) await bundleDeclarations(library);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
