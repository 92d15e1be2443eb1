/** The text that the model gives `apply_patch`. */
import { resolve } from "node:path";
import type { FileChange } from "@turnwise/core";
import { diffOfTexts, fieldsOf, stringOf } from "@turnwise/core/adapter";
import type { HookInput } from "./local-messages.ts";

const PATCH_CALL = /^\s*(?:cd [^\n&]+&& *)?apply_?patch\s+(?:<<[^\n]*\n|['"])\s*(?=\*\*\* Begin Patch)/;
/** With its delimiter in quotes, a shell expands nothing in a here-document. */
const QUOTED_PATCH_CALL = /^apply_patch <<(['"])(\w+)\1$/;
const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File: (.+)$/s;
const MOVE_HEADER = "*** Move to: ";
/** The white space that Codex allows around a header. */
const BLANK = /[\s\u0085]/;

/** One file's part of a patch. */
interface Patched extends FileChange {
  /** The lines after its header. */
  lines: string[];
}

/** The patch in a shell command that Codex applies itself. */
export function patchIn(command: string): string | undefined {
  const call = PATCH_CALL.exec(command)?.[0];
  return call === undefined ? undefined : command.slice(call.length);
}

function trimmed(line: string): string {
  let [start, end] = [0, line.length];
  while (start < end && BLANK.test(line.charAt(start))) start++;
  while (start < end && BLANK.test(line.charAt(end - 1))) end--;
  return line.slice(start, end);
}

/** Every line that could be a header counts as one, so that a policy never sees fewer files than Codex changes. */
export function filesOfPatch(patch: string): Patched[] {
  const files: Patched[] = [];
  for (const line of patch.split(/\r?\n/)) {
    const header = trimmed(line);
    const [, verb, path] = FILE_HEADER.exec(header) ?? [];
    const file = files.at(-1);
    if (path !== undefined) {
      files.push({ path, operation: verb === "Add" ? "add" : verb === "Delete" ? "delete" : "update", lines: [] });
    } else if (file && header.startsWith(MOVE_HEADER) && file.movedTo === undefined) {
      Object.assign(file, { operation: "move", movedTo: header.slice(MOVE_HEADER.length) });
    } else file?.lines.push(line);
  }
  return files;
}

/** The patch of a shell command that does nothing else, whether Codex or a shell runs it. */
function onlyPatchIn(command: string): string | undefined {
  const [first = "", ...rest] = command.replace(/\n$/, "").split("\n");
  const delimiter = QUOTED_PATCH_CALL.exec(first)?.[2];
  const closesLast = delimiter !== undefined && rest.length > 1 && rest.indexOf(delimiter) === rest.length - 1;
  return closesLast ? rest.slice(0, -1).join("\n") : undefined;
}

/** The files that a call is about to change, by absolute path, if it is a patch. */
export function patchOfCall({ tool_name: tool, tool_input: input, cwd }: HookInput): Patched[] | undefined {
  const text = stringOf(fieldsOf(input).command) ?? "";
  const patch = tool === "apply_patch" ? text : tool === "Bash" ? onlyPatchIn(text) : undefined;
  const files = filesOfPatch(patch ?? "");
  if (files.length === 0) return undefined;
  return files.map(({ path, movedTo, ...rest }) => {
    return { path: resolve(cwd, path), ...(movedTo !== undefined && { movedTo: resolve(cwd, movedTo) }), ...rest };
  });
}

/** The lines that have one of these marks, without it. Codex takes an empty line as an unchanged one. */
function side(lines: readonly string[], marks: string): string {
  return lines.map((line) => (marks.includes(line.charAt(0) || " ") ? `${line.slice(1)}\n` : "")).join("");
}

/** The file after its hunks, or `undefined` if one doesn't match it exactly. */
function applied(before: string, lines: readonly string[]): string | undefined {
  const hunks = [{ anchor: "", lines: [] as string[] }];
  for (const line of lines) {
    if (line.startsWith("*** ")) break;
    if (line.startsWith("@@")) hunks.push({ anchor: line.slice("@@".length).trim(), lines: [] });
    else hunks.at(-1)?.lines.push(line);
  }
  // Both texts begin with a line break, so that a match begins with a line.
  const text = before === "" || before.endsWith("\n") ? `\n${before}` : `\n${before}\n`;
  let [after, at] = ["\n", 1];
  for (const hunk of hunks.filter((each) => each.lines.length > 0)) {
    const old = side(hunk.lines, " -");
    const anchor = text.indexOf(hunk.anchor, at - 1);
    const start = old === "" ? text.length : text.indexOf(`\n${old}`, anchor) + 1;
    if (anchor < 0 || start === 0) return undefined;
    after += text.slice(at, start) + side(hunk.lines, " +");
    at = start + old.length;
  }
  return (after + text.slice(at)).slice(1);
}

/**
 * Hunks have no line numbers, so only a new file gives a unified diff without the file's text `before`. That is `null`
 * for a file that exists and was not read.
 */
export function changeOfPatched({ lines, ...change }: Patched, before?: string | null): FileChange {
  const { path, operation } = change;
  if (operation === "add") {
    const diff = diffOfTexts(path, before ?? "", side(lines, "+"));
    return { ...change, operation: before === undefined ? "add" : "update", diff };
  }
  if (typeof before !== "string") return change;
  const after = operation === "delete" ? "" : applied(before, lines);
  return after === undefined || after === before ? change : { ...change, diff: diffOfTexts(path, before, after) };
}
