import { fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";
import type { Level } from "../conversation/conversation.ts";
import { retryText } from "../conversation/failures.ts";
import { dateOf, type Fields, labelOf } from "../values.ts";

/** Lines whose content has no field in the model, or comes in other lines too. */
export const IGNORED = new Set([
  "active_goal",
  "auth_status",
  "bridge_state",
  "code_change_published",
  "control_request_progress",
  "elicitation_complete",
  "files_persisted",
  "hook_progress",
  "hook_started",
  "keep_alive",
  "memory_recall",
  "mirror_error",
  "permission_denied",
  "plugin_install",
  "post_turn_summary",
  "prompt_suggestion",
  "stop_hook_summary",
  "task_summary",
  "thinking_tokens",
  "tool_progress",
  "tool_use_summary",
  "transcript_mirror",
  "turn_duration",
  "ui_invalidate",
  "vcs_state_changed",
  "worker_shutting_down",
]);

const MILD_LEVELS = new Set<unknown>(["info", "notice", "suggestion"]);

/** What a `system` line has to tell a person, if anything. */
export function noticeOf(line: Fields): { level: Level; text: string } | undefined {
  if (line.subtype === "api_retry") {
    const { rate_limit_type: limit, resets_at: seconds } = fieldsOf(line.usage_limit);
    const reset = dateOf((numberOf(seconds) ?? Number.NaN) * 1000);
    const text = reset
      ? `The usage limit${limit ? ` (${labelOf(limit)})` : ""} is reached. Waiting until it resets at ${reset}.`
      : retryText([line.error_status, line.error], line.attempt, line.max_retries);
    return { level: "warning", text };
  }
  if (line.subtype === "hook_response") {
    if (line.outcome !== "error") return undefined;
    return {
      level: "warning",
      text: `The hook ${labelOf(line.hook_name)} failed. ${stringOf(line.stderr) ?? ""}`.trim(),
    };
  }
  if (line.subtype === "session_writes_lost") {
    const text = `Claude Code could not save all of this session (${labelOf(line.error_code)}). A resume may miss some.`;
    return { level: "error", text };
  }
  const text = stringOf(line.text ?? line.content);
  if (!text) return undefined;
  const mild = line.subtype === "local_command_output" || MILD_LEVELS.has(line.level);
  return { level: mild ? "info" : line.level === "error" ? "error" : "warning", text };
}
