import type { FileChange } from "@turnwise/core";
import { type DiffHunk, diffOfHunks, diffOfTexts, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf, wordsOf } from "../wire.ts";
import { fileOf, type PathRules } from "./paths.ts";

/** A file's header in either of OMP's patch languages, or the line that moves that file. */
const PATCH_LINE = /^(?:\[(.+)#[0-9A-F]{4}\]|\*\*\* (?:Add|Update|Delete) File: (.+)|(?:MV|\*\*\* Move to:) +(.+))$/gm;

const WRITERS = new Set(["edit", "write", "apply_patch", "ast_edit"]);

const OPERATIONS = new Map<unknown, FileChange["operation"]>([
  ["create", "add"],
  ["update", "update"],
  ["delete", "delete"],
]);

/**
 * The files that a call is going to change, or `undefined` if it changes none. `known` has those that the agent itself
 * has found in a patch.
 */
export function plannedChanges(
  name: string,
  args: Fields,
  rules: PathRules,
  known: string[] = [],
): FileChange[] | undefined {
  if (!WRITERS.has(name)) return undefined;
  const named = stringOf(args.path) ?? stringOf(args.file_path);
  const renamed = recordsOf(args.edits).findLast(({ rename }) => typeof rename === "string")?.rename;
  /** Each file, and where it is moved to. */
  const files = new Map<string, unknown>(named === undefined ? [] : [[named, renamed]]);
  let last: string | undefined;
  for (const [, tagged, plain, destination] of (stringOf(args.input) ?? "").matchAll(PATCH_LINE)) {
    last = tagged ?? plain ?? last;
    if (last !== undefined) files.set(last, destination?.trim() ?? files.get(last));
  }
  for (const path of [...wordsOf(args.paths), ...known]) files.set(path, files.get(path));

  const content = name === "write" ? stringOf(args.content) : undefined;
  const changes = [...files].flatMap(([argument, destination]): FileChange[] => {
    const path = fileOf(argument, rules);
    const movedTo = typeof destination === "string" ? fileOf(destination, rules) : undefined;
    if (movedTo !== undefined) return [{ path: path ?? argument, operation: "move", movedTo }];
    // Neither agent says what a written file held before, so its diff shows the new content alone.
    return path === undefined ? [] : [content ? { path, diff: diffOfTexts(path, "", content) } : { path }];
  });
  return files.size > 0 && changes.length === 0 ? undefined : changes;
}

/** What a result adds to the planned changes, or `undefined` if it adds nothing. */
export function appliedChanges(planned: FileChange[], details: Fields): FileChange[] | undefined {
  const files = recordsOf(details.perFileResults).filter((file) => file.isError !== true);
  if (files.length > 0) return files.flatMap((file) => changeOf(file, undefined));
  if (typeof details.diff !== "string" && typeof details.patch !== "string") return undefined;
  return changeOf(details, planned[0]?.path);
}

function changeOf(file: Fields, plannedPath: string | undefined): FileChange[] {
  const movedTo = stringOf(file.move);
  const path = stringOf(file.sourcePath) ?? stringOf(file.path) ?? plannedPath;
  if (path === undefined) return [];
  const operation = movedTo ? "move" : (OPERATIONS.get(file.op) ?? "update");
  const diff = diffOf(path, file);
  return [{ path, operation, ...(movedTo && { movedTo }), ...(diff && { diff }) }];
}

function diffOf(path: string, file: Fields): string | undefined {
  const [before, after] = [stringOf(file.oldText), stringOf(file.newText)];
  if (typeof file.patch === "string") return file.patch;
  if (before !== undefined || after !== undefined) return diffOfTexts(path, before ?? "", after ?? "");
  const hunks = hunksOf(stringOf(file.diff) ?? "");
  return hunks.length > 0 ? diffOfHunks(path, hunks) : undefined;
}

/**
 * Reads the numbered diff that both agents draw, for a large file whose texts OMP left out and for older pi sessions.
 * An added line has its number in the new file, and any other its number in the old one.
 */
function hunksOf(numbered: string): DiffHunk[] {
  const hunks: DiffHunk[] = [];
  let shift = 0;
  for (const [, sign = " ", number, text] of numbered.matchAll(/^([ +-]) *(\d+)[| ]([^\n]*)/gm)) {
    const old = sign === "+" ? Number(number) - shift : Number(number);
    let hunk = hunks.at(-1);
    if (!hunk || old !== hunk.oldStart + hunk.oldLines) {
      hunk = { oldStart: old, oldLines: 0, newStart: old + shift, newLines: 0, lines: [] };
      hunks.push(hunk);
    }
    hunk.lines.push(sign + text);
    if (sign !== "+") hunk.oldLines += 1;
    if (sign !== "-") hunk.newLines += 1;
    if (sign !== " ") shift += sign === "+" ? 1 : -1;
  }
  return hunks;
}
