import { TurnwiseError } from "@turnwise/core";
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import type { Conversation } from "../conversation/conversation.ts";
import type { Thread } from "../conversation/thread.ts";
import { type Fields, readAssistant, readInput, readToolEvent, readToolResult, recordsOf, wordOf } from "../wire.ts";
import type { Turns } from "./turns.ts";

/** Events that add nothing to what the others say. */
const IGNORED = new Set<unknown>([
  "turn_start",
  "turn_end",
  "queue_update",
  "bash_execution_update",
  "advisor_cost_changed",
  "advisor_yielded",
  "config_warnings_changed",
  "goal_updated",
  "irc_message",
  "todo_auto_clear",
  "retry_fallback_succeeded",
  "summarization_retry_scheduled",
  "summarization_retry_attempt_start",
  "summarization_retry_finished",
  // These matter only for the root, whose decoder has taken them already.
  "thinking_level_changed",
  "model_changed",
]);

/** Reads one event of an agent's loop. The root's come with its `turns`; a child's runs are told by other frames. */
export function decodeEvent(conversation: Conversation, thread: Thread, event: Fields, turns?: Turns): void {
  switch (event.type) {
    case "message_update":
      update(thread, fieldsOf(event.assistantMessageEvent), conversation.aborted && turns !== undefined);
      break;
    case "message_start": {
      const message = fieldsOf(event.message);
      if (message.role !== "assistant") break;
      turns?.assistant();
      thread.begin(conversation.newId(message.timestamp));
      break;
    }
    case "message_end":
      endMessage(conversation, thread, fieldsOf(event.message), turns);
      break;
    case "tool_execution_start": {
      const { toolCallId, toolName } = readToolEvent(event);
      thread.calls.open(toolCallId, toolName, event.args, stringOf(event.intent));
      break;
    }
    case "tool_execution_update": {
      const { toolCallId, toolName } = readToolEvent(event);
      thread.calls.update(toolCallId, toolName, readToolResult(event.partialResult));
      break;
    }
    case "tool_execution_end": {
      const { toolCallId, toolName } = readToolEvent(event);
      thread.calls.end(toolCallId, toolName, readToolResult(event.result), event.isError === true);
      break;
    }
    case "tool_stream_update": {
      const diffs = recordsOf(fieldsOf(event.update).files).map(({ diff }) => stringOf(diff) ?? "");
      thread.calls.previews.set(readToolEvent(event).toolCallId, diffs.join("\n\n"));
      break;
    }
    case "agent_start":
      turns?.runStarted();
      break;
    case "agent_end":
      // pi may go on after any run, and says so when it won't.
      if (conversation.dialect === "omp") turns?.runEnded(event.isTerminal !== false, event.yielded !== false);
      break;
    case "session_settled":
      turns?.sessionSettled();
      break;
    case "entry_appended": {
      // Of these entries only a side call's usage is told in no other way.
      const entry = fieldsOf(event.entry);
      if (entry.type === "usage") conversation.spend(thread.id, conversation.newId(), entry);
      break;
    }
    case "agent_settled":
      turns?.settled(event.aborted === true);
      break;
    default:
      if (!IGNORED.has(event.type)) maintenance(conversation, thread, event, turns);
  }
}

/** The most frequent frame, so it is checked by hand. */
function update(thread: Thread, { type, contentIndex: index, delta, content }: Fields, aborted: boolean): void {
  if (type === "text_delta" || type === "thinking_delta") {
    if (typeof index !== "number" || typeof delta !== "string") throw malformed("a delta lacks its text or its index");
    thread.delta(type === "text_delta" ? "assistant" : "reasoning", index, delta);
  } else if ((type === "text_end" || type === "thinking_end") && typeof index === "number") {
    // pi ends a block that an abort has cut short like any other.
    const status = aborted ? "interrupted" : "completed";
    if (typeof content === "string")
      thread.text(type === "text_end" ? "assistant" : "reasoning", index, content, status);
  } else if (typeof type !== "string") throw malformed("a message update lacks its event");
}

function endMessage(conversation: Conversation, thread: Thread, message: Fields, turns: Turns | undefined): void {
  switch (message.role) {
    case "assistant":
      turns?.assistant();
      thread.assistant(readAssistant(message));
      break;
    case "toolResult": {
      const { toolCallId, toolName } = readToolEvent(message);
      thread.calls.end(toolCallId, toolName, readToolResult(message), message.isError === true);
      // pi counts what a tool has spent on models of its own.
      if (message.usage) conversation.spend(thread.id, conversation.newId(message.timestamp), message);
      break;
    }
    case "user":
      (turns ?? thread).user(conversation.newId(message.timestamp), readInput(message));
      break;
    case "custom":
    case "hookMessage": {
      const custom = readInput(message);
      if (!turns?.custom(custom)) thread.custom(conversation.newId(message.timestamp), custom);
      break;
    }
    default:
      // The other roles are context for the model: the system prompt, reminders, the files that a prompt mentions.
      if (typeof message.role !== "string") throw malformed("a message lacks its role");
  }
}

/** What the agent does around a run: retries, compaction and reminders. */
function maintenance(conversation: Conversation, thread: Thread, event: Fields, turns: Turns | undefined): void {
  const notice = (level: unknown, text: string, code?: string): void =>
    thread.notice(conversation.newId(), level, text, code);
  switch (event.type) {
    case "auto_retry_start":
      notice(
        "warning",
        `Retry ${wordOf(event.attempt)} of ${wordOf(event.maxAttempts)}: ${wordOf(event.errorMessage)}`,
        "retry",
      );
      turns?.continues(true);
      break;
    case "auto_retry_end":
      if (event.success === false && conversation.dialect === "omp") turns?.continues(false);
      break;
    case "retry_fallback_applied":
      notice("warning", `Falling back from ${wordOf(event.from)} to ${wordOf(event.to)}`, "fallback");
      break;
    case "auto_compaction_start":
    case "compaction_start":
      thread.beginCompaction(conversation.newId(), event.reason === "manual" ? "manual" : "auto");
      break;
    case "auto_compaction_end":
    case "compaction_end": {
      const error = stringOf(event.errorMessage);
      const status = event.aborted ? "interrupted" : error === undefined ? "completed" : "failed";
      thread.endCompaction(status, fieldsOf(event.result), error);
      if (event.willRetry === true) turns?.continues(true);
      break;
    }
    case "todo_reminder":
    case "ttsr_triggered":
      turns?.continues(true);
      break;
    case "notice":
      notice(event.level, stringOf(event.message) ?? "", stringOf(event.source));
      break;
    case "extension_error":
      notice("error", `${wordOf(event.extensionPath)}: ${wordOf(event.error)}`, "extension_error");
      break;
    default:
      conversation.report({
        type: "diagnostic",
        code: "unknown_message",
        message: `unknown event "${wordOf(event.type)}"`,
      });
  }
}

function malformed(message: string): TurnwiseError {
  return new TurnwiseError("malformed_message", message);
}
