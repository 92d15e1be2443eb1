import type { FileChange } from "@turnwise/core";
import { diffOfHunks, diffOfTexts } from "@turnwise/core/adapter";
import type { WireChange } from "./item-wire.ts";

/** Codex's `diff` is the file's text for a new or deleted file, and hunks without a header for a changed one. */
export function changeOf({ path, kind, diff }: WireChange): FileChange {
  if (kind.type === "add") return { path, operation: "add", diff: diffOfTexts(path, "", diff) };
  if (kind.type === "delete") return { path, operation: "delete", diff: diffOfTexts(path, diff, "") };
  const movedTo = kind.move_path;
  const footer = `\n\nMoved to: ${movedTo}`;
  const hunks = movedTo && diff.endsWith(footer) ? diff.slice(0, -footer.length) : diff;
  const change: FileChange = movedTo ? { path, operation: "move", movedTo } : { path, operation: "update" };
  if (hunks !== "") change.diff = hunks.startsWith("@@") ? diffOfHunks(path, []) + hunks : hunks;
  return change;
}
