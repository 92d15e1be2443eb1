import type { Failure } from "@turnwise/core";
import { fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";
import type { Fields, Report } from "../values.ts";
import type { Message } from "../wire.ts";
import { type Call, Calls } from "./calls.ts";
import { apiFailureOf } from "./failures.ts";
import { type Lane, place } from "./lane.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";
import { Subagents } from "./subagents.ts";
import { usageOf } from "./usage.ts";

export type TextKind = "assistant" | "reasoning";
/** Gives the id under which a block of a message was streamed, if it was. */
export type Streamed = (message: string | null | undefined, kind: TextKind) => string | undefined;
export type Level = "info" | "warning" | "error";

/** The model of a message that Claude Code wrote itself. */
export const SYNTHETIC = "<synthetic>";
const FILLER = new Set(["No response requested.", "(no content)"]);

/** Turns messages into items. Stdout, a subagent's transcript and an imported file all come through here. */
export class Conversation {
  readonly report: Report;
  readonly subagents: Subagents;
  readonly calls: Calls;
  #unnamed = 0;

  constructor(report: Report) {
    this.report = report;
    this.subagents = new Subagents(report);
    this.calls = new Calls(report, this.subagents);
  }

  /** A row has the same `uuid` on every feed, so its items have the same ids. */
  idOf(row: Fields): string {
    return stringOf(row.uuid) ?? `row${++this.#unnamed}`;
  }

  /** Reports an assistant message's items. Returns the failure if the message is really an error. */
  assistant(row: Message, lane: Lane, streamed?: Streamed): Failure | undefined {
    const failure = apiFailureOf(row);
    const rowId = this.idOf(row);
    if (failure) {
      this.notice(rowId, lane, "error", failure.message, failure.code);
      return failure;
    }
    const { content, model } = row.message;
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    for (const [index, block] of blocks.entries()) {
      if (block.type === "tool_use" && block.id && block.name) {
        this.calls.begin(block.id, block.name, fieldsOf(block.input), lane, row.timestamp);
        continue;
      }
      const kind = block.type === "thinking" ? "reasoning" : "assistant";
      const text = kind === "reasoning" ? block.thinking : block.text;
      if (!text || (model === SYNTHETIC && FILLER.has(text))) continue;
      const id = streamed?.(row.message.id, kind) ?? (index === 0 ? rowId : `${rowId}:${index}`);
      const { thread, turn, after } = place(lane, id);
      const status = row.aborted ? "interrupted" : "completed";
      this.report({ type: "item", kind, id, thread, turn, after, text, status });
    }
    return undefined;
  }

  /** Reports what a message's model call spent. Every row of the message repeats it, some with a partial count. */
  usage({ message }: Message, { thread, turn }: Lane): void {
    const usage = usageOf(message.usage);
    if (usage && message.id) this.report({ type: "usage", thread, turn, id: message.id, usage });
  }

  /** The tool results in a user message, each with its call. */
  results(row: Message): [Call, Outcome][] {
    const { content } = row.message;
    const results: [Call, Outcome][] = [];
    for (const block of typeof content === "string" ? [] : content) {
      const call = block.type === "tool_result" ? this.calls.get(block.tool_use_id) : undefined;
      if (call) results.push([call, outcomeOf(call.name, block, row)]);
    }
    return results;
  }

  notice(id: string, lane: Lane, level: Level, text: string, code?: string): void {
    this.report({ type: "item", kind: "notice", id, ...place(lane, id), level, text, code });
  }

  /** Reports a `compact_boundary` row. */
  compaction(id: string, row: Fields, lane: Lane): void {
    const detail = fieldsOf(row.compact_metadata ?? row.compactMetadata);
    this.report({
      type: "item",
      kind: "compaction",
      id,
      ...place(lane, id),
      trigger: detail.trigger === "manual" || detail.trigger === "auto" ? detail.trigger : undefined,
      tokensBefore: numberOf(detail.pre_tokens ?? detail.preTokens),
      tokensAfter: numberOf(detail.post_tokens ?? detail.postTokens),
      status: "completed",
    });
  }
}

/** Whether a transcript's row is part of the conversation. Most are bookkeeping. */
export const isConversationRow = ({ type, subtype }: Fields): boolean =>
  type === "assistant" || type === "user" || (type === "system" && subtype === "compact_boundary");

export function hasResults({ message: { content } }: Message): boolean {
  return typeof content !== "string" && content.some((block) => block.type === "tool_result");
}
