import { stringOf } from "@turnwise/core/adapter";
import type { Level } from "../conversation/conversation.ts";
import { type Fields, labelOf } from "../values.ts";

/** Lines whose content has no field in the model, or comes in other lines too. */
export const IGNORED = new Set([
  "active_goal",
  "auth_status",
  "bridge_state",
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
  "vcs_state_changed",
  "worker_shutting_down",
]);

const MILD_LEVELS = new Set<unknown>(["info", "notice", "suggestion"]);

/** What a `system` line has to tell a person, if anything. */
export function noticeOf(line: Fields): { level: Level; text: string } | undefined {
  if (line.subtype === "api_retry") {
    const cause = [line.error_status, line.error]
      .filter((part) => part && part !== "unknown")
      .map(labelOf)
      .join(" ");
    const attempt = `attempt ${labelOf(line.attempt)} of ${labelOf(line.max_retries)}`;
    return { level: "warning", text: `The model request failed${cause && ` (${cause})`}. Retrying, ${attempt}.` };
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
