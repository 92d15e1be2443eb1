/** Rows that repeat another row, or that hold only Codex's own state. */
const TYPES = new Set([
  "inter_agent_communication",
  "inter_agent_communication_metadata",
  "retained_context",
  "session_meta",
  "world_state",
  "event_msg/agent_reasoning_raw_content",
  "event_msg/context_compacted",
  "event_msg/dynamic_tool_call_request",
  "event_msg/dynamic_tool_call_response",
  "event_msg/guardian_assessment",
  "event_msg/thread_goal_updated",
  "event_msg/thread_settings_applied",
  "event_msg/undo_completed",
  "event_msg/view_image_tool_call",
  "response_item/additional_tools",
  "response_item/agent_message",
  "response_item/compaction",
  "response_item/context_compaction",
  "response_item/ghost_snapshot",
  "response_item/image_generation_call",
]);

export function isBookkeeping(type: string): boolean {
  return TYPES.has(type) || type.startsWith("event_msg/collab_");
}
