import type { FileChange } from "@turnwise/core";
import { diffOfHunks, diffOfTexts, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf } from "../values.ts";
import { hunksSchema } from "../wire.ts";
import type { Outcome } from "./outcome.ts";

/** An edit names part of a line or of a file, so a missing last line break means nothing. */
const asLines = (value: unknown): string => {
  const text = stringOf(value) ?? "";
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
};

/**
 * The change that a call asks for. An edit's line numbers count from the replaced text until its result comes.
 * `oldText` is the file that a `Write` replaces, where that is known.
 */
export function proposedChanges(name: string, input: Fields, oldText?: string): FileChange[] {
  const path = stringOf(input.file_path ?? input.notebook_path);
  if (path === undefined) return [];
  if (name === "Write") {
    const diff = diffOfTexts(path, oldText ?? "", stringOf(input.content) ?? "");
    return [oldText === undefined ? { path, diff } : { path, operation: "update", diff }];
  }
  if (name === "NotebookEdit") return [{ path, operation: "update" }];
  const edits = name === "MultiEdit" ? recordsOf(input.edits) : [input];
  const before = edits.map((edit) => asLines(edit.old_string)).join("");
  const after = edits.map((edit) => asLines(edit.new_string)).join("");
  return [{ path, operation: before === "" ? "add" : "update", diff: diffOfTexts(path, before, after) }];
}

/** The change that was made, where the result tells more than the call did. */
export function appliedChanges(
  name: string,
  input: Fields | undefined,
  outcome: Outcome,
  oldText?: string,
): FileChange[] | undefined {
  if (outcome.data) return structuredChanges(outcome.data);
  if (name !== "Write" || !input || outcome.status !== "completed") return undefined;
  const operation = outcome.text.startsWith("File created") ? "add" : "update";
  return proposedChanges(name, input, oldText).map((change) => ({ ...change, operation }));
}

function structuredChanges(data: Fields): FileChange[] | undefined {
  const path = stringOf(data.filePath ?? data.notebook_path);
  if (path === undefined) return undefined;
  if (data.type === "create") {
    return [{ path, operation: "add", diff: diffOfTexts(path, "", stringOf(data.content) ?? "") }];
  }
  const hunks = hunksSchema.safeParse(data.structuredPatch).data;
  if (hunks?.length) {
    const operation = data.oldString === "" && !data.originalFile ? "add" : "update";
    return [{ path, operation, diff: diffOfHunks(path, hunks) }];
  }
  const before = stringOf(data.originalFile ?? data.original_file);
  const after = stringOf(data.content ?? data.updated_file);
  if (before === undefined || after === undefined) return undefined;
  return [{ path, operation: "update", diff: diffOfTexts(path, before, after) }];
}
