/** Codex's own record of an item, in the shape that it has on the wire, so that one mapping serves both. */

import { fileURLToPath } from "node:url";
import { fieldsOf, isRecord, listOf, type Row, stringOf } from "@turnwise/core/adapter";
import { textOf } from "../items.ts";
import { camelCase, wordOf } from "../report.ts";
import type { WireItem } from "../wire.ts";
import { readChangeMap, readCompleted, readMessage } from "./rows.ts";

/** An editor puts its open files before what the person typed, and this line between them. */
const REQUEST_MARK = "## My request for Codex:";

export type Recorded = WireItem & Row;

function typed(text: string): string {
  const mark = text.startsWith("# ") ? text.indexOf(REQUEST_MARK) : -1;
  return mark < 0 ? text : text.slice(mark + REQUEST_MARK.length).trim();
}

/** A rollout may come from another system than this one. */
function pathOf(value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith("file:///")) return value;
  return fileURLToPath(value, { windows: /^file:\/\/\/[a-z]:/i.test(value) });
}

function changesOf(map: unknown): unknown[] {
  const entries = Object.entries(readChangeMap(map ?? {})).sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.map(([path, kind]) => ({ path, kind, diff: kind.content ?? kind.unified_diff ?? "" }));
}

/** Agents' states by thread id. Each is a name, or an object with one name as its key and a message as its value. */
export function agentStatesOf(states: unknown): Row {
  const entries = Object.entries(fieldsOf(states)).map(([id, state]) => {
    const [name, message] = isRecord(state) ? (Object.entries(state)[0] ?? []) : [state];
    return [id, { status: camelCase(wordOf(name)), message: typeof message === "string" ? message : null }];
  });
  return Object.fromEntries(entries);
}

function particulars(item: Row): Row {
  switch (item.type) {
    case "userMessage": {
      const parts = listOf(item.content).filter(isRecord);
      const text = (part: Row): unknown => (typeof part.text === "string" ? typed(part.text) : undefined);
      return { content: parts.map((part) => ({ type: part.type, text: text(part), url: part.image_url })) };
    }
    case "agentMessage":
      return { text: textOf(item.content) ?? "" };
    case "reasoning":
      return { summary: item.summaryText, content: item.rawContent };
    case "commandExecution":
      return { cwd: pathOf(item.cwd), status: item.status ?? "completed", durationMs: null };
    case "fileChange":
      return { changes: changesOf(item.changes), status: item.status ?? (item.success === false ? "failed" : null) };
    case "imageView":
      return { path: pathOf(item.path) };
    case "collabAgentToolCall":
      return { tool: camelCase(wordOf(item.tool)), agentsStates: agentStatesOf(item.agentsStates) };
    case "enteredReviewMode":
    case "exitedReviewMode": {
      const verdict = isRecord(item.reviewOutput) ? item.reviewOutput.overall_explanation : undefined;
      return { review: item.review ?? item.userFacingHint ?? verdict ?? "" };
    }
    default:
      return {};
  }
}

function convert(record: Row, type: string, id: string): Recorded {
  const item: Row = {};
  for (const [key, value] of Object.entries(record)) if (key !== "__proto__") item[camelCase(key)] = value;
  item.type = type;
  return Object.assign(item, particulars(item), { type, id });
}

function mcpCall({ invocation, result }: Row): Row {
  const { Ok: ok, Err: error } = fieldsOf(result);
  const failed = typeof error === "string" || (isRecord(ok) && ok.isError === true);
  const outcome = { result: ok, error: typeof error === "string" ? { message: error } : null };
  return { ...fieldsOf(invocation), ...outcome, status: failed ? "failed" : "completed" };
}

/** The item that an event records, if any. Versions before 0.147 have an event for each type. */
export function itemOfEvent(event: Row, fallbackId: string): Recorded | undefined {
  const own = event.call_id ?? event.event_id;
  const id = stringOf(own) ?? fallbackId;
  switch (event.type) {
    case "item_completed": {
      const { item } = readCompleted(event);
      return convert(item, item.type.charAt(0).toLowerCase() + item.type.slice(1), item.id);
    }
    case "user_message": {
      const { message, images } = readMessage(event);
      // Early versions sent their instructions and the environment as messages of another kind.
      if (typeof event.kind === "string" && event.kind !== "plain") return undefined;
      const pictures = (images ?? []).map((url) => ({ type: "image", url }));
      return { type: "userMessage", id, content: [{ type: "text", text: typed(message) }, ...pictures] };
    }
    case "agent_message": {
      const { message, phase } = readMessage(event);
      return { type: "agentMessage", id, text: message, phase };
    }
    case "exec_command_end":
      return convert(event, "commandExecution", id);
    case "patch_apply_end":
      return convert(event, "fileChange", id);
    case "mcp_tool_call_end":
      return convert(mcpCall(event), "mcpToolCall", id);
    case "web_search_end":
      return convert(event, "webSearch", id);
    case "image_generation_end":
      return convert(event, "imageGeneration", id);
    case "sub_agent_activity":
      return convert(event, "subAgentActivity", id);
    case "entered_review_mode":
    case "exited_review_mode":
      return convert(event, camelCase(event.type), id);
    default:
      return undefined;
  }
}
