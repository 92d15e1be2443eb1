import type { FileChange } from "@turnwise/core";
import { diffOfTexts, fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Link } from "../link.ts";
import type { Fields } from "../values.ts";
import type { ToolCall } from "../wire.ts";
import type { Call, CallItem, EndStatus } from "./call.ts";
import { resultText } from "./tool.ts";

type Operation = FileChange["operation"];

const OPERATIONS = new Map<unknown, Operation>([
  ["add", "add"],
  ["create", "add"],
  ["copy", "add"],
  ["modify", "update"],
  ["update", "update"],
  ["delete", "delete"],
  ["move", "move"],
]);

function change(path: string, operation: Operation, diff?: string): FileChange {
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

/** The files that a call names without saying how they change. */
function pathsOf({ locations, rawInput }: ToolCall): string[] {
  const { path, file_path, filePath } = fieldsOf(rawInput);
  const located = listOf(locations).flatMap((each) => stringOf(fieldsOf(each).path) ?? []);
  return located.length > 0 ? [...new Set(located)] : [stringOf(file_path ?? filePath ?? path) ?? []].flat();
}

export function isFileChange({ kind, content }: ToolCall): boolean {
  if (kind === "edit" || kind === "delete" || kind === "move") return true;
  return (!kind || kind === "other") && listOf(content).some((block) => fieldsOf(block).type === "diff");
}

/** An edit, a write, a move or a deletion. Its diff may come at any time, or only in the permission request. */
export class FileChangeItem implements CallItem {
  readonly id: string;
  readonly #link: Link;
  readonly #thread: string | undefined;
  #operation: Operation;
  #hasDiffs = false;

  constructor(link: Link, call: Call) {
    this.#link = link;
    this.#thread = call.thread.name;
    this.id = call.thread.newItem();
  }

  update(update: ToolCall, end: EndStatus | undefined): void {
    const error = end === undefined || end === "completed" ? undefined : resultText(update);
    const changes = this.#changes(update);
    this.#link.report({
      type: "item",
      id: this.id,
      thread: this.#thread,
      kind: "fileChange",
      changes,
      status: end,
      error,
    });
  }

  preview(update: ToolCall): void {
    if (!this.#hasDiffs) this.update(update, undefined);
  }

  #changes(update: ToolCall): FileChange[] | undefined {
    this.#operation ??= OPERATIONS.get(update.kind);
    const diffs = update.content ? diffsOf({ ...update, kind: this.#operation }) : [];
    if (diffs.length > 0) this.#hasDiffs = true;
    if (this.#hasDiffs) return diffs.length > 0 ? diffs : undefined;
    const paths = pathsOf(update);
    const [from, movedTo] = paths;
    if (this.#operation === "move" && from && movedTo && paths.length === 2)
      return [{ ...change(from, "move"), movedTo }];
    return paths.length > 0 ? paths.map((path) => change(path, this.#operation)) : undefined;
  }
}
