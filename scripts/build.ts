/**
 * Builds the packages: pnpm build [--no-types] [FOLDER...]
 *
 * A library's entries are its `exports`: `dist/NAME.js` is built from `src/NAME.ts`. tsup bundles them while one `tsc`
 * emits the declarations of all. A package that exports no code is built by its own `tsup.config.ts`.
 */
import { rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { build, type Options } from "tsup";
import { bundledLicences, licencesIn, type Plugin } from "../tsup.base.ts";
import { bundleDeclarations, emitDeclarations } from "./declarations.ts";
import { entriesOf, PACKAGES, type Package, PUBLISHED, ROOT } from "./workspace.ts";

/** Large outside packages that only Node's entries use. Both formats load one CommonJS file of each, by this name. */
const WRITTEN_ONCE: Record<string, string> = { "@secretlint/secretlint-rule-preset-recommend": "secret-patterns" };

const writtenOnce: Plugin = {
  name: "written-once",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[^.]/ }, ({ path }) =>
      Object.hasOwn(WRITTEN_ONCE, path) ? { path: `./${WRITTEN_ONCE[path]}.cjs`, external: true } : undefined,
    ),
};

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
    // Every install carries both formats, and core with one adapter is held under 1 MB.
    minify: true,
    esbuildOptions: (options) => void Object.assign(options, { lineLimit: 160 }),
    esbuildPlugins: [bundledLicences, writtenOnce],
  };
  const once = Object.entries(WRITTEN_ONCE).filter(([name]) => library.devDependencies?.[name]);
  return [
    // Stack traces keep their names.
    { ...shared, format: "esm", keepNames: true },
    // This has Rollup turn split chunks into CommonJS. tsup's default for that breaks minified classes.
    { ...shared, format: "cjs", treeshake: shared.splitting },
    ...once.map(([name, file]): Options => {
      const entry = { [file]: createRequire(join(library.folder, "package.json")).resolve(name) };
      return {
        ...shared,
        entry,
        format: "cjs",
        splitting: false,
        esbuildPlugins: [licencesIn(`${file}.LICENSES.txt`)],
      };
    }),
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

const { positionals, values } = parseArgs({ allowPositionals: true, options: { "no-types": { type: "boolean" } } });
const chosen = positionals.length > 0 ? positionals.map(packageIn) : PUBLISHED;
const libraries = chosen.filter((each) => entriesOf(each).length > 0);
const typed = values["no-types"] ? [] : libraries;
try {
  await Promise.all([typed.length > 0 && emitDeclarations(), ...chosen.map(bundle)]);
  for (const library of typed) await bundleDeclarations(library);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
