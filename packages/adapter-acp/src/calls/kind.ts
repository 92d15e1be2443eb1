/** What kind of item a call is. Its first update may not tell. */
import { fieldsOf, isRecord } from "@turnwise/core/adapter";
import type { ToolCall } from "../wire.ts";
import { isCommand } from "./command-line.ts";
import { isDelegation } from "./delegation.ts";
import { isFileChange } from "./file-change.ts";
import { identityOf } from "./identity.ts";

export type ItemKind = "command" | "fileChange" | "subagent" | "tool";

export function hasInput({ rawInput }: ToolCall): boolean {
  return isRecord(rawInput) ? Object.keys(rawInput).length > 0 : Boolean(rawInput);
}

/** The kind, or `undefined` while a later update may still show the call to be more than a plain tool's. */
export function kindOf(call: ToolCall, servers: readonly string[]): ItemKind | undefined {
  const { kind, status, rawInput, _meta } = call;
  const onDevice = kind === "execute" && String(fieldsOf(rawInput).path).startsWith("xd://");
  if (onDevice || fieldsOf(_meta).is_mcp_tool_call || identityOf(call, servers).server) return "tool";
  if (isCommand(call)) return "command";
  if (isFileChange(call)) return "fileChange";
  if (isDelegation(call)) return "subagent";
  const running = status === "in_progress";
  if (!kind) return running && hasInput(call) ? "tool" : undefined;
  return (kind !== "other" && kind !== "think") || running || hasInput(call) ? "tool" : undefined;
}
