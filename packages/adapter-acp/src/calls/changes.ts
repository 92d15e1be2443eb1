/** The files that a call names, and how it changes them. */
import type { FileChange } from "@turnwise/core";
import { diffOfTexts, fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import type { ToolCall } from "../wire.ts";
import { changesOfPatch, patchOf } from "./patch.ts";

export type Operation = FileChange["operation"];

export const OPERATIONS = new Map<unknown, Operation>([
  ["add", "add"],
  ["create", "add"],
  ["copy", "add"],
  ["modify", "update"],
  ["update", "update"],
  ["delete", "delete"],
  ["move", "move"],
]);

export function change(path: string, operation: Operation, diff?: string): FileChange {
  return { path, ...(operation && { operation }), ...(diff && { diff }) };
}

/** Version 1: one file's text before and after. */
function fromTexts({ path, oldText, newText, _meta }: Fields, stated: Operation): FileChange[] {
  if (typeof path !== "string") return [];
  const before = stringOf(oldText) ?? "";
  const after = stringOf(newText) ?? "";
  const operation = OPERATIONS.get(fieldsOf(_meta).kind) ?? stated ?? (before === "" ? "add" : "update");
  return [change(path, operation, diffOfTexts(path, before, after))];
}

/** Version 2: a list of files, and one patch for all of them. */
function fromPatch({ changes, patch }: Fields): FileChange[] {
  const files = listOf(changes).map(fieldsOf);
  const whole = stringOf(fieldsOf(patch).text) ?? "";
  const sections = files.length > 1 ? whole.split(/^(?=diff --git )/m) : [whole];
  return files.flatMap(({ operation, path, oldPath }, index) => {
    if (typeof path !== "string") return [];
    const diff =
      sections.length === files.length
        ? sections[index]
        : sections.find((each) => each.split("\n", 1)[0]?.endsWith(path));
    if (operation === "move" && typeof oldPath === "string")
      return [{ ...change(oldPath, "move", diff), movedTo: path }];
    return [change(path, OPERATIONS.get(operation), diff)];
  });
}

/** The changes that a call's `diff` blocks describe, one for each file. */
export function diffsOf({ content, kind, rawOutput }: ToolCall): FileChange[] {
  const stated = OPERATIONS.get(kind) ?? OPERATIONS.get(fieldsOf(fieldsOf(rawOutput).details).op);
  const files = new Map<string, FileChange>();
  for (const block of listOf(content).map(fieldsOf)) {
    if (block.type !== "diff") continue;
    for (const each of block.changes ? fromPatch(block) : fromTexts(block, stated)) {
      const earlier = files.get(each.path);
      files.set(each.path, earlier?.diff ? { ...earlier, diff: earlier.diff + (each.diff ?? "") } : each);
    }
  }
  return [...files.values()];
}

/** The changes that a call's input spells out: a patch, or one text that replaces another. */
export function changesOfInput(call: ToolCall): FileChange[] {
  const patch = patchOf(call.rawInput);
  if (patch) return changesOfPatch(patch);
  const input = fieldsOf(call.rawInput);
  const oldText = input.old_string ?? input.old_str ?? input.old_text ?? input.oldString;
  const newText = input.new_string ?? input.new_str ?? input.new_text ?? input.newString;
  if (!oldText || typeof newText !== "string") return [];
  return fromTexts({ path: pathsOf(call)[0], oldText, newText }, "update");
}

/** The files that a call names without saying what it does with them. */
export function pathsOf({ locations, rawInput }: ToolCall): string[] {
  const { path, file_path, filePath, files } = fieldsOf(rawInput);
  const located = [...listOf(locations), ...listOf(files)].flatMap((each) => stringOf(fieldsOf(each).path) ?? []);
  return located.length > 0 ? [...new Set(located)] : [stringOf(file_path ?? filePath ?? path) ?? []].flat();
}
