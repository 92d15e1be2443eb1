import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Adapter, TurnwiseError } from "@turnwise/core";
import type { Importer } from "@turnwise/core/adapter";
import { resolve as resolveModule } from "import-meta-resolve";

type Module = Record<string, unknown>;

function isAdapter(value: unknown): value is Adapter {
  return typeof (value as Adapter | undefined)?.createDecoder === "function";
}

/** A file or package folder, or else a package as the working directory's project would import it. */
function locate(specifier: string): string {
  const path = resolve(specifier);
  const from = pathToFileURL(resolve("package.json")).href;
  if (!existsSync(path)) return resolveModule(specifier, from);
  const require = createRequire(from);
  const manifest = resolve(path, "package.json");
  const { name, exports } = existsSync(manifest) ? require(manifest) : { name: undefined, exports: undefined };
  return exports ? resolveModule(name, pathToFileURL(manifest).href) : pathToFileURL(require.resolve(path)).href;
}

/** The default export, or else the only one. A CommonJS build nests its exports under `default`. */
function mainExport(module: Module): unknown {
  const { default: main, ...named } = module;
  if (typeof main === "object" && main !== null && !isAdapter(main)) return mainExport(main as Module);
  const candidates = Object.values(named).filter((value) => typeof value === "function" || isAdapter(value));
  return main ?? (candidates.length === 1 ? candidates[0] : undefined);
}

function isImporter(value: unknown): value is Importer {
  const { identify, read } = (value ?? {}) as Partial<Importer>;
  return typeof identify === "function" && typeof read === "function";
}

function loadError(specifier: string, cause: unknown): TurnwiseError {
  const why = cause instanceof Error ? cause.message : String(cause);
  return new TurnwiseError("invalid_argument", `Can't load the adapter ${specifier}: ${why}`, { cause });
}

/** Loads every importer that a module exports. */
export async function loadImporters(specifier: string): Promise<Importer[]> {
  let module: Module;
  try {
    module = await import(locate(specifier));
  } catch (cause) {
    throw loadError(specifier, cause);
  }
  const importers = new Set([...Object.values(module), ...Object.values(module.default ?? {})].filter(isImporter));
  if (importers.size > 0) return [...importers];
  throw new TurnwiseError("invalid_argument", `${specifier} exports no importer, so it can't read transcripts.`);
}

/** Loads the adapter that a module exports, or that its exported function makes from `options`. */
export async function loadAdapter(specifier: string, options: Record<string, unknown> = {}): Promise<Adapter> {
  let adapter: unknown;
  try {
    const exported = mainExport(await import(locate(specifier)));
    adapter = typeof exported === "function" ? await exported(options) : exported;
  } catch (cause) {
    throw loadError(specifier, cause);
  }
  if (isAdapter(adapter)) return adapter;
  const message = `${specifier} has no adapter as its default export, nor a function that returns one.`;
  throw new TurnwiseError("invalid_argument", message);
}
