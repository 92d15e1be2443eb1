/** The lines that the host writes. */
import type { PromptPart } from "@turnwise/core";
import type { Fields } from "../values.ts";

export type RequestId = string | number;

export type ControlRequest = Fields & { subtype: string };

/** Marks a message that is no turn of the conversation: context, or `session.compact()`. Claude Code ignores it. */
export const ASIDE = "turnwise_aside";

export function controlRequest(id: string, request: ControlRequest): string {
  return JSON.stringify({ type: "control_request", request_id: id, request });
}

export function controlSuccess(id: RequestId, response: Fields): string {
  return JSON.stringify({ type: "control_response", response: { subtype: "success", request_id: id, response } });
}

export function controlError(id: RequestId, error: string): string {
  return JSON.stringify({ type: "control_response", response: { subtype: "error", request_id: id, error } });
}

export function userMessage(uuid: string, parts: PromptPart[], extra?: Fields): string {
  const blocks = parts.map((part) =>
    part.type === "text"
      ? part
      : { type: "image", source: { type: "base64", media_type: part.mediaType, data: part.data } },
  );
  const [only] = parts;
  const message = { role: "user", content: parts.length === 1 && only?.type === "text" ? only.text : blocks };
  return JSON.stringify({ type: "user", uuid, session_id: "", parent_tool_use_id: null, message, ...extra });
}

/** Text for the model to read before the next prompt. Claude Code labels it as not the user's, and calls no model. */
export function contextMessage(uuid: string, text: string): string {
  const marks = { [ASIDE]: true, shouldQuery: false, isSynthetic: true, client_composed: true };
  return userMessage(uuid, [{ type: "text", text }], marks);
}
