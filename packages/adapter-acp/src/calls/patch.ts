/** The patch format of OpenAI's models, which begins with `*** Begin Patch`. Several agents have it only as an input. */
import type { FileChange } from "@turnwise/core";
import { diffOfHunks, fieldsOf } from "@turnwise/core/adapter";

const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File: (.+)$/;
const MOVE_HEADER = /^\*\*\* Move to: (.+)$/;

/** The patch in a call's input: the input itself, or one of its fields. */
export function patchOf(rawInput: unknown): string | undefined {
  const values = typeof rawInput === "string" ? [rawInput] : Object.values(fieldsOf(rawInput));
  return values.find(
    (value): value is string => typeof value === "string" && /^\s*\*\*\* Begin Patch\r?\n/.test(value),
  );
}

/** The format has no line numbers, so each hunk is counted from 1. */
function diffOf(path: string, hunks: string[][]): string | undefined {
  const counted = hunks
    .filter((lines) => lines.length > 0)
    .map((lines) => {
      const without = (sign: string): number => lines.filter((line) => !line.startsWith(sign)).length;
      return { oldStart: 1, oldLines: without("+"), newStart: 1, newLines: without("-"), lines };
    });
  return counted.length > 0 ? diffOfHunks(path, counted) : undefined;
}

export function changesOfPatch(patch: string): FileChange[] {
  const files: { change: FileChange; hunks: string[][] }[] = [];
  for (const line of patch.trim().split(/\r?\n/)) {
    const [, verb, path] = FILE_HEADER.exec(line) ?? [];
    const movedTo = MOVE_HEADER.exec(line)?.[1];
    const file = files.at(-1);
    if (path) {
      const operation = verb === "Add" ? "add" : verb === "Update" ? "update" : "delete";
      files.push({ change: { path: path.trim(), operation }, hunks: [[]] });
    } else if (file && movedTo) Object.assign(file.change, { operation: "move", movedTo: movedTo.trim() });
    else if (line.startsWith("@@")) file?.hunks.push([]);
    else if (!line.startsWith("***")) file?.hunks.at(-1)?.push(line || " ");
  }
  return files.map(({ change, hunks }) => {
    const diff = diffOf(change.path, hunks);
    return diff ? { ...change, diff } : change;
  });
}
