import type { Level } from "../conversation/conversation.ts";
import { type Fields, stringOf } from "../values.ts";

/** Lines that say nothing that the model has room for, or that other lines say too. */
export const NOISE = new Set([
  "active_goal",
  "auth_status",
  "bridge_state",
  "elicitation_complete",
  "files_persisted",
  "hook_progress",
  "hook_started",
  "keep_alive",
  "memory_recall",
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
]);

/** What a `system` line has to tell a person, if anything. */
export function noticeOf(line: Fields): { level: Level; text: string } | undefined {
  if (line.subtype === "api_retry") {
    const cause = [line.error_status, line.error].filter((part) => part && part !== "unknown").join(" ");
    const attempt = `attempt ${String(line.attempt)} of ${String(line.max_retries)}`;
    return { level: "warning", text: `The model request failed${cause && ` (${cause})`}. Retrying, ${attempt}.` };
  }
  if (line.subtype === "hook_response") {
    if (line.outcome !== "error") return undefined;
    return {
      level: "warning",
      text: `The hook ${String(line.hook_name)} failed. ${stringOf(line.stderr) ?? ""}`.trim(),
    };
  }
  const text = stringOf(line.text ?? line.content);
  if (!text) return undefined;
  if (line.level === "error" || line.level === "info") return { level: line.level, text };
  return { level: line.subtype === "local_command_output" ? "info" : "warning", text };
}
