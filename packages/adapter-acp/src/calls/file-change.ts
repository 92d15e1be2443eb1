import type { FileChange } from "@turnwise/core";
import { fieldsOf, listOf } from "@turnwise/core/adapter";
import type { Link } from "../link.ts";
import type { ToolCall } from "../wire.ts";
import type { Call, CallItem, EndStatus } from "./call.ts";
import { change, changesOfInput, diffsOf, OPERATIONS, type Operation, pathsOf } from "./changes.ts";
import { resultJson, resultText } from "./results.ts";

export function isFileChange(call: ToolCall): boolean {
  const { kind, content } = call;
  if (kind === "edit" || kind === "delete" || kind === "move") return true;
  if (kind && kind !== "other") return false;
  return listOf(content).some((block) => fieldsOf(block).type === "diff") || changesOfInput(call).length > 0;
}

/** An edit, a write, a move or a deletion. Its diff may come at any time, or only in the permission request. */
export class FileChangeItem implements CallItem {
  readonly id: string;
  readonly #link: Link;
  readonly #call: Call;
  #operation: Operation;
  #hasDiffs = false;
  #hasInputDiffs = false;

  constructor(link: Link, call: Call) {
    this.#link = link;
    this.#call = call;
    this.id = call.thread.newItem(call.place);
  }

  update(update: ToolCall, end: EndStatus | undefined): void {
    const error =
      end === undefined || end === "completed" ? undefined : (resultText(update) ?? resultJson(update.rawOutput));
    const changes = this.#changes(update);
    this.#link.report({
      type: "item",
      id: this.id,
      thread: this.#call.thread.name,
      after: this.#call.place?.after,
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
    const spelledOut = changesOfInput(update);
    if (spelledOut.length > 0) this.#hasInputDiffs = true;
    if (this.#hasInputDiffs) return spelledOut.length > 0 ? spelledOut : undefined;
    const paths = pathsOf(update);
    const [from, movedTo] = paths;
    if (this.#operation === "move" && from && movedTo && paths.length === 2)
      return [{ ...change(from, "move"), movedTo }];
    return paths.length > 0 ? paths.map((path) => change(path, this.#operation)) : undefined;
  }
}
