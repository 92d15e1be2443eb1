import type { Failure, Item } from "@turnwise/core";
import { fieldsOf, listOf, numberOf, stringOf } from "@turnwise/core/adapter";
import { stripColours } from "@turnwise/core/kit";
import type { Fields, Report } from "../values.ts";
import type { Block, Message } from "../wire.ts";
import { type Call, Calls } from "./calls.ts";
import { citationsOf } from "./content.ts";
import { apiFailureOf } from "./failures.ts";
import { type Lane, place } from "./lane.ts";
import { type Outcome, outcomeOf, serverOutcomeOf } from "./outcome.ts";
import { Subagents } from "./subagents.ts";
import { sideCallsOf, usageOf } from "./usage.ts";

export type TextKind = "assistant" | "reasoning";
/** Gives the id under which a block of a message was streamed, if it was. */
export type Streamed = (message: string | null | undefined, kind: TextKind) => string | undefined;
export type Level = "info" | "warning" | "error";

/** The model of a message that Claude Code wrote itself. */
export const SYNTHETIC = "<synthetic>";
const FILLER = new Set(["No response requested.", "(no content)"]);

interface Shown {
  id: string;
  kind: Item["kind"];
}

/** Turns messages into items. Stdout, a subagent's transcript and an imported file all come through here. */
export class Conversation {
  readonly report: Report;
  readonly subagents: Subagents;
  readonly calls: Calls;
  /** The items of this turn's assistant rows, for a later row that takes one back. */
  readonly #shown = new Map<unknown, Shown[]>();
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
    this.retract(row);
    if (failure) {
      this.notice(rowId, lane, "error", failure.message, failure.code);
      return failure;
    }
    const { content } = row.message;
    const blocks: Block[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const shown: Shown[] = [];
    for (const [index, block] of blocks.entries()) {
      const isText = block.type === "text" || block.type === "thinking";
      const item = isText ? this.#text(row, rowId, block, index, lane, streamed) : this.#call(row, block, lane);
      if (item) shown.push(item);
    }
    this.#shown.set(rowId, shown);
    return undefined;
  }

  /** Marks the items of the rows that this row takes back. */
  retract(row: Fields): void {
    const uuids = row.supersedes ?? row.retracted_message_uuids ?? row.supersedesUuids ?? row.retractedMessageUuids;
    if (uuids === undefined) return;
    for (const item of listOf(uuids).flatMap((uuid) => this.#shown.get(uuid) ?? [])) {
      this.report({ type: "item", ...item, superseded: true });
    }
  }

  /** The root's turn is over, and none of its rows will be taken back. */
  endTurn(): void {
    this.#shown.clear();
  }

  /** Reports what a message's model call spent. Every row of the message repeats it, some with a partial count. */
  usage({ message }: Message, { thread, turn }: Lane): void {
    const usage = usageOf(message.usage);
    if (!usage || !message.usage || !message.id) return;
    const model = message.model ?? undefined;
    this.report({ type: "usage", thread, turn, id: message.id, usage, model });
    if (!message.usage.iterations) return;
    for (const call of sideCallsOf(message.id, message.usage, model)) {
      this.report({ type: "usage", thread, turn, ...call });
    }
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
    this.report({ type: "item", kind: "notice", id, ...place(lane, id), level, text: stripColours(text), code });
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

  #text(row: Message, rowId: string, block: Block, index: number, lane: Lane, streamed?: Streamed): Shown | undefined {
    const isThinking = block.type === "thinking";
    const streamedId = streamed?.(row.message.id, isThinking ? "reasoning" : "assistant");
    let text = (isThinking ? block.thinking : block.text) ?? "";
    if (row.message.model === SYNTHETIC) text = FILLER.has(text) ? "" : stripColours(text);
    if (!/\S/.test(text)) return undefined;
    // The API sends a note for the user as a thinking block.
    const progress = listOf(row.narration_block_indexes).includes(index) || undefined;
    const kind = isThinking && !progress ? "reasoning" : "assistant";
    const id = streamedId ?? (index === 0 ? rowId : `${rowId}:${index}`);
    const { thread, turn, after } = place(lane, id);
    const status = row.aborted ? "interrupted" : "completed";
    const citations = citationsOf(block.citations);
    this.report({ type: "item", kind, id, thread, turn, after, text, status, progress, citations });
    return { id, kind };
  }

  /** A call, or the result of one that the API ran. */
  #call(row: Message, block: Block, lane: Lane): Shown | undefined {
    const { type, id, name } = block;
    if (type.endsWith("_tool_result")) {
      const call = this.calls.get(block.tool_use_id);
      if (call) this.calls.finish(call, serverOutcomeOf(block));
    }
    if (!type.endsWith("tool_use") || !id || !name) return undefined;
    const server = stringOf(block.server_name);
    this.calls.begin(id, server ? `mcp__${server}__${name}` : name, fieldsOf(block.input), lane, row.timestamp);
    const kind = this.calls.get(id)?.kind;
    return kind && kind !== "handback" ? { id, kind } : undefined;
  }
}

/** Whether a transcript's row is part of the conversation. Most are bookkeeping. */
export const isConversationRow = ({ type, subtype }: Fields): boolean =>
  type === "assistant" || type === "user" || (type === "system" && subtype === "compact_boundary");

export function hasResults({ message: { content } }: Message): boolean {
  return typeof content !== "string" && content.some((block) => block.type === "tool_result");
}
