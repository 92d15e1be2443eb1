import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

export const ROOT = join(import.meta.dirname, "..");

type Ranges = Record<string, string>;

export interface Manifest {
  name: string;
  private?: boolean;
  exports?: Record<string, string | { import: { types: string } }>;
  dependencies?: Ranges;
  peerDependencies?: Ranges;
  devDependencies?: Ranges;
}

export function manifestIn(folder: string): Manifest {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

export interface Package extends Manifest {
  folder: string;
  /** The folder's name. */
  id: string;
}

export const PACKAGES: Package[] = readdirSync(join(ROOT, "packages")).map((id) => {
  const folder = join(ROOT, "packages", id);
  return { ...manifestIn(folder), id, folder };
});

export const PUBLISHED = PACKAGES.filter((each) => !each.private);

/** The names of a library's entries, such as `index` and `node`. */
export function entriesOf({ exports = {} }: Manifest): string[] {
  return Object.values(exports).flatMap((target) =>
    typeof target === "string" ? [] : basename(target.import.types, ".d.ts"),
  );
}

export function sourcesOf({ folder }: Package): string[] {
  const names = readdirSync(join(folder, "src"), { recursive: true, encoding: "utf8" });
  return names.filter((name) => /\.tsx?$/.test(name)).map((name) => join(folder, "src", name));
}
