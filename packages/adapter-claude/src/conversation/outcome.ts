import type { Citation, ImagePart } from "@turnwise/core";
import { fieldsOf, isRecord, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf, tagged } from "../values.ts";
import type { Block, Message } from "../wire.ts";
import { citationsOf, imagesOf, resultTextOf } from "./content.ts";

export type EndStatus = "completed" | "failed" | "declined" | "interrupted";

/** A tool's result, in the same terms whichever feed and version it came from. */
export interface Outcome {
  status: EndStatus;
  /** What the model was told, without the notes that Claude Code added for it. */
  text: string;
  /** The structured result. A subagent's calls mostly have none. */
  data: Fields | undefined;
  /** Before version 2, a failed command's result is its output, with nothing that says so. */
  unlabelled: boolean;
  images?: ImagePart[];
  citations?: Citation[];
  /** The call ran with other input than the model gave. */
  inputChanged?: boolean;
}

/** How Claude Code classifies a call that didn't run to its end. Any other value tells nothing. */
const ENDINGS = new Map<unknown, EndStatus>([
  ["refused", "declined"],
  ["stopped_before_run", "interrupted"],
  ["stopped_during_run", "interrupted"],
  ["task_stopped", "interrupted"],
  ["end_unknown", "interrupted"],
  ["target_unavailable", "failed"],
]);
/** Versions that don't classify a result have only its wording. */
const REFUSAL =
  /^(The user doesn't want to (proceed|take this action)|Claude requested permissions? to|Permission (to use|for this) .* denied)/;
const INTERRUPTION = "[Request interrupted by user";

/** Whether a user message is the mark that an interrupt leaves. */
export const isInterruption = (text: string): boolean => text.startsWith(INTERRUPTION);

/** An MCP server words its own errors, so their wording says nothing of a denial. */
export function outcomeOf(tool: string, block: Block, row: Message): Outcome {
  const meta = fieldsOf(recordsOf(row.tool_result_meta).find((each) => each.id === block.tool_use_id));
  const data = row.tool_use_result ?? row.toolUseResult;
  const text = withoutNotes(resultTextOf(block.content), meta.for_claude ?? row.toolResultForClaude);
  const unusable = block.is_error === true && text.startsWith("<tool_use_error>");
  return {
    status: statusOf(block, tool.startsWith("mcp__") ? "" : text, meta, row),
    text: unusable ? (tagged(text, "tool_use_error", true) ?? text) : text,
    data: isRecord(data) ? data : undefined,
    unlabelled: block.is_error === true && !unusable && /^[01]\./.test(stringOf(row.version) ?? ""),
    images: imagesOf(block.content),
    citations: tool === "WebSearch" ? hitsOf(fieldsOf(data)) : undefined,
    inputChanged: (meta.input_changed ?? row.toolInputChanged) === true,
  };
}

const hitsOf = ({ results }: Fields): Citation[] | undefined =>
  citationsOf(recordsOf(results).flatMap(({ content }) => recordsOf(content)));

/** The result of a tool that the API ran itself, which comes within the model's message. */
export function serverOutcomeOf({ content, is_error: isError }: Block): Outcome {
  const { type, error_code: code } = fieldsOf(content);
  const failed = isError === true || stringOf(type)?.endsWith("_error") === true;
  const reason = failed ? stringOf(code) : undefined;
  return {
    status: failed ? "failed" : "completed",
    text: type === "advisor_redacted_result" ? "" : (reason ?? resultTextOf(content)),
    data: undefined,
    unlabelled: false,
    images: imagesOf(content),
    citations: citationsOf(isRecord(content) ? [content] : content),
  };
}

/** An interrupted call is worded as a rejected one, so the order of these tests matters. */
function statusOf(block: Block, wording: string, meta: Fields, row: Message): EndStatus {
  const ending = ENDINGS.get(meta.call_ended ?? row.toolCallEnded);
  // What a subagent had done when it was stopped can come as a success.
  if (!block.is_error) return ending === "interrupted" ? ending : "completed";
  if (fieldsOf(meta.permission_decision ?? row.permissionDecision).decision === "reject") return "declined";
  if (ending) return ending;
  const unexecuted = meta.non_execution_kind ?? row.toolDenialKind;
  if (meta.stop_kind || unexecuted === "interrupted" || unexecuted === "cancelled") return "interrupted";
  if (isInterruption(wording)) return "interrupted";
  return unexecuted || REFUSAL.test(wording) ? "declined" : "failed";
}

function withoutNotes(text: string, notes: unknown): string {
  if (!Array.isArray(notes)) return text;
  return notes.reduceRight((rest: string, note: unknown) => {
    if (typeof note !== "string") return rest;
    const at = rest.lastIndexOf(note);
    return at < 0 ? rest : rest.slice(0, at) + rest.slice(at + note.length);
  }, text);
}

/** A task's status as an item's, or `undefined` while it runs. */
export function statusOfTask(status: unknown): EndStatus | undefined {
  if (status === "completed" || status === "failed") return status;
  return status === "stopped" || status === "killed" ? "interrupted" : undefined;
}
