import type { FileChange } from "@turnwise/core";
import { diffOfHunks, diffOfTexts } from "@turnwise/core/adapter";
import type { WireChange } from "./item-wire.ts";
import type { FileTexts } from "./local-messages.ts";

/**
 * Codex's `diff` is the file's text for a new or deleted file, and hunks without a header for a changed one. It also
 * calls a file new that replaces one of those `before`.
 */
export function changeOf({ path, kind, diff }: WireChange, before?: FileTexts): FileChange {
  if (kind.type === "add") {
    const old = before && Object.hasOwn(before, path) ? before[path] : undefined;
    return { path, operation: old === undefined ? "add" : "update", diff: diffOfTexts(path, old ?? "", diff) };
  }
  if (kind.type === "delete") return { path, operation: "delete", diff: diffOfTexts(path, diff, "") };
  const movedTo = kind.move_path;
  const footer = `\n\nMoved to: ${movedTo}`;
  const hunks = movedTo && diff.endsWith(footer) ? diff.slice(0, -footer.length) : diff;
  const change: FileChange = movedTo ? { path, operation: "move", movedTo } : { path, operation: "update" };
  if (hunks !== "") change.diff = hunks.startsWith("@@") ? diffOfHunks(path, []) + hunks : hunks;
  return change;
}
