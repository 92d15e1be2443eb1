import { posix, win32 } from "node:path";
import type { Host } from "../contract/host.ts";
import { TurnwiseError } from "../model/errors.ts";

/** The host may be another system than this one, so a path's own shape says which rules apply. */
function rulesFor(path: string): typeof posix {
  return path.startsWith("/") ? posix : win32;
}

/** Resolves the links in as much of the path as exists. */
async function resolveLinks(host: Host, path: string): Promise<string> {
  const rules = rulesFor(path);
  const missing: string[] = [];
  for (let existing = rules.resolve(path); ; existing = rules.dirname(existing)) {
    const real = existing === rules.dirname(existing) ? existing : await host.realpath(existing);
    if (real !== undefined) return rules.join(real, ...missing);
    missing.unshift(rules.basename(existing));
  }
}

/**
 * The real path of a file that an agent named, which need not exist yet. Rejects with `invalid_argument` unless the
 * path is absolute and, with its links resolved, lies in one of `folders`.
 */
export async function resolveInside(host: Host, path: string, folders: readonly string[]): Promise<string> {
  const rules = rulesFor(path);
  if (!rules.isAbsolute(path) || path.includes("\0")) {
    throw new TurnwiseError("invalid_argument", `${JSON.stringify(path)} is not an absolute path.`);
  }
  const real = await resolveLinks(host, path);
  for (const folder of folders) {
    if (rulesFor(folder) !== rules) continue;
    const relative = rules.relative(await resolveLinks(host, folder), real);
    if (relative.split(rules.sep)[0] !== ".." && !rules.isAbsolute(relative)) return real;
  }
  throw new TurnwiseError("invalid_argument", `${path} is outside the allowed folders (${folders.join(", ")}).`);
}
