import { claude } from "@turnwise/adapter-claude";
import { expect, test } from "vitest";
import { checkLedger, declaredValues, decodedBy, factsFor, installedFile, namedIn } from "./ledger/index.ts";

const SDK = installedFile("declarations", "@anthropic-ai/claude-agent-sdk/sdk.d.ts");
const API = installedFile("declarations", "@anthropic-ai/sdk/resources/beta/messages/messages.d.ts");
const LIVE = "packages/adapter-claude/src/live";
const INIT = { type: "system", subtype: "init" };

const assistant = (block: object, fields = {}) => ({
  type: "assistant",
  uuid: "u",
  message: { content: [block] },
  ...fields,
});
const turnEndOf = (fields: object) =>
  factsFor(claude(), [INIT, { type: "result", ...fields }]).find(({ type }) => type === "turn.end");

test("messages", () => {
  checkLedger({
    values: declaredValues(SDK, "SDKMessage", { path: "type" }),
    mapped: namedIn(`${LIVE}/decoder.ts`),
    ignored: {
      auth_status: "Sent only with --enable-auth-status. A failed login fails the turn.",
      prompt_suggestion: "Sent only to a host that asks for suggestions.",
      tool_progress: "Only the time that a call has run, which its item has.",
      tool_use_summary: "A caption for calls that are items already.",
    },
  });
});

test("system messages", () => {
  const routed = namedIn(`${LIVE}/decoder.ts`, `${LIVE}/notices.ts`);
  /** These have no code of their own: any message with a text for a person is a notice. */
  const notices = ["informational", "model_refusal_no_fallback", "notification"];
  const isNotice = (subtype: string) =>
    factsFor(claude(), [{ type: "system", subtype, content: "Text." }]).some(({ type }) => type === "item");
  checkLedger({
    values: declaredValues(SDK, "SDKMessage", { path: "subtype", where: { type: "system" } }),
    mapped: (subtype) => routed(subtype) || (notices.includes(subtype) && isNotice(subtype)),
    ignored: {
      control_request_progress: "About requests that the adapter doesn't send.",
      elicitation_complete: "The call's result follows.",
      files_persisted: "Only in a cloud session.",
      hook_progress: "Only a hook's failure is shown, from hook_response.",
      hook_started: "Only a hook's failure is shown, from hook_response.",
      memory_recall: "What went into the context, which no item shows.",
      mirror_error: "Only with --session-mirror.",
      permission_denied: "The call's result says so too.",
      plugin_install: "Progress before the session starts.",
      worker_shutting_down: "Only in a remote session.",
    },
  });
});

test("control requests", () => {
  const fromHost = "The host would send it, and the adapter has no use for it.";
  const unused = [
    "background_tasks",
    "file_suggestions",
    "get_hooks_listing",
    "get_session_cost",
    "get_settings",
    "get_usage",
    "list_*",
    "mcp_call",
    "mcp_read_resource",
    "mcp_reconnect",
    "mcp_status",
    "mcp_toggle",
    "register_repo_root",
    "reload_*",
    "rename_session",
    "rewind_files",
    "seed_read_state",
    "set_color",
    "set_has_subscribers",
    "set_max_thinking_tokens",
    "update_settings",
  ];
  const sent = ["cancel_async_message", "get_binary_version", "get_context_usage", "read_file", "stop_task"];
  checkLedger({
    values: declaredValues(SDK, "SDKControlRequest", { path: "request.subtype" }),
    mapped: namedIn(`${LIVE}/requests.ts`, `${LIVE}/controls.ts`),
    ignored: {
      ...Object.fromEntries(unused.map((subtype) => [subtype, fromHost])),
      ...Object.fromEntries(sent.map((subtype) => [subtype, "The adapter sends it, and knows its answer by the id."])),
      request_user_dialog: "Sent only for the kinds of dialog that a host declares.",
    },
  });
});

test("content blocks", () => {
  const call = assistant({ type: "server_tool_use", id: "call", name: "search" });
  const fields = { id: "other", name: "search", text: "Text.", thinking: "Text.", tool_use_id: "call" };
  checkLedger({
    values: declaredValues(API, "BetaContentBlock", { path: "type" }),
    mapped: decodedBy(claude(), (type) => [INIT, call, assistant({ type, ...fields }, { uuid: "next" })]),
    ignored: {
      compaction: "Claude Code tells of a compaction in compact_boundary.",
      container_upload: "Names a file in a container, which Claude Code doesn't use.",
      fallback: "model_refusal_fallback says the same.",
      mcp_tool_listing: "A list of tools for the model.",
      redacted_thinking: "Encrypted.",
    },
  });
});

test("reasons for a turn's end", () => {
  const failure = "Comes with is_error, so the turn fails with the reason as its error's kind.";
  const failures = [
    "blocking_limit",
    "budget_exhausted",
    "five_hour_line_reached",
    "image_error",
    "malformed_tool_use_exhausted",
    "max_turns",
    "rapid_refill_breaker",
    "structured_output_retry_exhausted",
    "tool_deferred_unavailable",
    "turn_setup_failed",
  ];
  const endings = [
    "background_requested",
    "conversation_ended",
    "hook_stopped",
    "stop_hook_prevented",
    "tool_deferred",
  ];
  checkLedger({
    values: declaredValues(SDK, "TerminalReason"),
    mapped: decodedBy(claude(), (reason) => [INIT, { type: "result", is_error: true, terminal_reason: reason }]),
    ignored: {
      ...Object.fromEntries(failures.map((reason) => [reason, failure])),
      ...Object.fromEntries(endings.map((reason) => [reason, "An early end, which the turn's stopReason names."])),
    },
  });
});

test("the model's stop reasons", () => {
  const passed = [
    "compaction",
    "end_turn",
    "max_tokens",
    "model_context_window_exceeded",
    "pause_turn",
    "schema_enforcement_failed",
    "server_timeout",
    "stop_sequence",
    "tool_use",
  ];
  checkLedger({
    values: declaredValues(API, "BetaStopReason"),
    mapped: decodedBy(claude(), (reason) => [INIT, { type: "result", is_error: true, stop_reason: reason }]),
    ignored: Object.fromEntries(passed.map((reason) => [reason, "Passed on as the turn's stopReason."])),
  });
  for (const reason of passed) expect(turnEndOf({ stop_reason: reason })).toMatchObject({ stopReason: reason });
});

test("the model's errors", () => {
  const own = [
    "account_on_hold",
    "cloud_credential_error",
    "model_not_found",
    "overloaded",
    "server_error",
    "verification_required",
  ];
  const text = { type: "text", text: "It failed." };
  checkLedger({
    values: declaredValues(SDK, "SDKAssistantMessageError"),
    mapped: decodedBy(claude(), (error) => [INIT, assistant(text, { error }), { type: "result", is_error: true }]),
    ignored: Object.fromEntries(own.map((error) => [error, "Passed on as the error's kind."])),
  });
});
