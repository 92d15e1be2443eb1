import { TurnwiseError } from "@turnwise/core";
import { fieldsOf, type Row } from "@turnwise/core/adapter";
import { labelOf, type Report, textOf, timeOf } from "../values.ts";
import { type Message, readMessage } from "../wire.ts";

/** Dates the facts that follow. */
export function date(report: Report, row: Row): void {
  const at = timeOf(row.timestamp);
  if (at !== undefined) report({ type: "time", at });
}

/** A `user` or `assistant` row. One that is malformed costs a diagnostic, and not the import. */
export function messageOf(report: Report, row: Row): Message | undefined {
  try {
    return readMessage(row);
  } catch (error) {
    if (!(error instanceof TurnwiseError)) throw error;
    report({ type: "diagnostic", code: error.code, message: `skipped a ${labelOf(row.type)} row: ${error.message}` });
    return undefined;
  }
}

export const hasCalls = ({ message: { content } }: Message): boolean =>
  typeof content !== "string" && content.some((block) => block.type === "tool_use");

/** The text of a row that tells of a background task's end, whether it opened a turn or joined one. */
export function notificationOf(row: Row): string | undefined {
  const content = row.type === "attachment" ? fieldsOf(row.attachment).prompt : fieldsOf(row.message).content;
  const text = row.type === "assistant" ? "" : textOf(content);
  const announced = fieldsOf(row.origin).kind === "task-notification" || text.startsWith("<task-notification>");
  return announced ? text : undefined;
}
