import type { FileChange } from "@turnwise/core";
import { type DiffHunk, diffOfHunks, diffOfTexts, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf } from "../wire.ts";

/** A file's header in either of OMP's patch languages. */
const PATCH_HEADER = /^(?:\[(.+)#[0-9A-F]{4}\]|\*\*\* (?:Add|Update|Delete) File: (.+))$/gm;
/** OMP's `write` also reaches devices and stores, such as `xd://` and `local://`, which are not the project's files. */
const URL_SCHEME = /^[a-z][a-z0-9+.-]+:\/\//i;

const OPERATIONS = new Map<unknown, FileChange["operation"]>([
  ["create", "add"],
  ["update", "update"],
  ["delete", "delete"],
]);

/** The files that an `edit` or `write` call names, or `undefined` if it writes to something that is no file. */
export function plannedChanges(name: string, args: Fields): FileChange[] | undefined {
  const path = stringOf(args.path) ?? stringOf(args.file_path);
  if (path === undefined) {
    const headers = [...(stringOf(args.input) ?? "").matchAll(PATCH_HEADER)];
    return [...new Set(headers.map((header) => header[1] ?? header[2] ?? ""))].map((each) => ({ path: each }));
  }
  if (URL_SCHEME.test(path)) return undefined;
  // Neither agent says what a written file held before, so its diff shows the new content alone.
  const content = name === "write" ? stringOf(args.content) : undefined;
  return [content ? { path, diff: diffOfTexts(path, "", content) } : { path }];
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
