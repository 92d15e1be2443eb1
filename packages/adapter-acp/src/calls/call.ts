import { fieldsOf } from "@turnwise/core/adapter";
import type { Place, Thread } from "../thread.ts";
import type { Fields } from "../values.ts";
import type { ToolCall } from "../wire.ts";

export type EndStatus = "completed" | "failed" | "declined" | "interrupted";

/** What reports one tool call, as the kind of item that it has shown itself to be. */
export interface CallItem {
  /** The item that a request about the call belongs to. */
  readonly id: string;
  /** `end` is set when this update ends the call. */
  update(update: ToolCall, end: EndStatus | undefined): void;
  /** Takes what a permission request adds. Its content is a reason or a preview, never a result. */
  preview?(update: ToolCall): void;
  /** The agent lists the call as background work. */
  listed?(): void;
  /** No more news is due, so whatever was held back for the call's end must come out. */
  flush?(): void;
}

/** One tool call. A permission request can tell of it before the agent announces it, and then it has no item yet. */
export interface Call {
  readonly toolCallId: string;
  /** The session on which its updates come. */
  readonly session: Thread;
  /** The session's turn in which it began. */
  readonly turn: number;
  /** The thread that its item is in. */
  thread: Thread;
  item?: CallItem;
  /** What is known of the call while it has no item. */
  early?: ToolCall;
  /** Its place, if it was announced before its kind was known. */
  place?: Place;
  /** The title and input of its `tool_call`, once that has come. */
  announcement?: { title: unknown; rawInput: unknown };
  /** How many messages its thread had when it ended with a result. */
  messagesAtResult?: number;
  /** Called when the item appears. */
  onItem?: (item: CallItem) => void;
  /** The content so far, while it is being streamed in chunks. */
  content?: unknown[];
  denied?: boolean;
  ended?: boolean;
  cancellable?: boolean;
}

/** What Claude's bridge adds to an update. */
export function claudeMeta(update: { _meta?: unknown }): Fields {
  return fieldsOf(fieldsOf(update._meta).claudeCode);
}
