import { isAbsolute, relative, sep } from "node:path";
import type { Item } from "@turnwise/core";
import { localHost, resolveInside } from "@turnwise/core/node";

export interface Policy {
  /** The project, as a real path. Files may change in it, apart from hidden ones such as `.git`. */
  folder: string;
  /** The commands that may run, each matched whole. A prefix would also match `npm test; anything`. */
  commands: string[];
}

async function whyNotPath(folder: string, path: string): Promise<string | undefined> {
  // Joined as text: normalizing would hide a `..` that follows a link.
  const whole = isAbsolute(path) ? path : folder + sep + path;
  const real = await resolveInside(localHost, whole, [folder]).catch(() => undefined);
  if (real === undefined) return `${path} is outside the project`;
  const names = relative(folder, real).split(sep);
  return names.some((name) => name.startsWith(".")) ? `${path} is a hidden file` : undefined;
}

/**
 * Why a call must be denied, or `undefined` if it may run. It reads the item that awaits approval, which has the same
 * shape for every agent. Whatever it doesn't know is denied.
 */
export async function whyNot({ folder, commands }: Policy, item: Item | undefined): Promise<string | undefined> {
  if (item?.kind === "command") {
    if (!commands.includes(item.command.trim())) return `only these commands may run: ${commands.join(", ") || "none"}`;
    return whyNotPath(folder, item.cwd ?? folder);
  }
  if (item?.kind !== "fileChange" || item.changes.length === 0) return "only commands and edits can be allowed";
  const paths = item.changes.flatMap(({ path, movedTo }) => (movedTo === undefined ? [path] : [path, movedTo]));
  return (await Promise.all(paths.map((path) => whyNotPath(folder, path)))).find(Boolean);
}
