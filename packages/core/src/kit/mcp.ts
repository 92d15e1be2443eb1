/** The server's side of the Model Context Protocol, for tools alone, with no state and no I/O. */
import type { ToolDefinition } from "../contract/adapter.ts";
import type { PromptPart } from "../model/item.ts";
import { fieldsOf, isRecord, stringOf } from "../model/json.ts";
import { isRpcId, RPC_ERROR, type RpcId } from "./json-rpc.ts";

/** Newest first. Tools with text and image results are the same in all of them. */
const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/** What one of the app's tools gave. */
export interface ToolResult {
  content: PromptPart[];
  isError: boolean;
}

/** What a message from an MCP client calls for. */
export type McpAction =
  /** Send this message back. */
  | { type: "reply"; message: Record<string, unknown> }
  /** Run the tool, and send back {@link mcpToolResult}. `meta` is the call's `_meta`. */
  | { type: "call"; id: RpcId; name: string; input: unknown; meta: Record<string, unknown> }
  /** The client no longer waits for the call of this id. */
  | { type: "cancel"; id: RpcId }
  | { type: "ignore" };

function success(id: RpcId, result: object): McpAction {
  return { type: "reply", message: { jsonrpc: "2.0", id, result } };
}

function refusal(id: RpcId | null, code: number, message: string): McpAction {
  return { type: "reply", message: { jsonrpc: "2.0", id, error: { code, message } } };
}

/** Reads one parsed message from an MCP client, as a server named `app` that has these tools. */
export function readMcpMessage(message: unknown, tools: readonly ToolDefinition[]): McpAction {
  if (message === undefined) return refusal(null, RPC_ERROR.parse, "The message is not JSON.");
  if (!isRecord(message)) return refusal(null, RPC_ERROR.invalidRequest, "The message is not an object.");
  const { id, method } = message;
  const params = fieldsOf(message.params);
  if (!isRpcId(id)) {
    const { requestId } = params;
    const cancels = method === "notifications/cancelled" && isRpcId(requestId);
    return cancels ? { type: "cancel", id: requestId } : { type: "ignore" };
  }
  switch (method) {
    case "initialize":
      return success(id, {
        protocolVersion: VERSIONS.find((version) => version === params.protocolVersion) ?? VERSIONS[0],
        capabilities: { tools: {} },
        serverInfo: { name: "app", version: "1" },
      });
    case "ping":
      return success(id, {});
    case "tools/list":
      return success(id, {
        tools: tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
      });
    case "tools/call": {
      const name = stringOf(params.name) ?? "";
      if (!tools.some((tool) => tool.name === name)) return refusal(id, RPC_ERROR.invalidParams, `No tool "${name}".`);
      return { type: "call", id, name, input: params.arguments ?? {}, meta: fieldsOf(params._meta) };
    }
    default:
      if (typeof method === "string") return refusal(id, RPC_ERROR.methodNotFound, `Method not found: ${method}`);
      if ("result" in message || "error" in message) return { type: "ignore" };
      return refusal(id, RPC_ERROR.invalidRequest, "The message has no method.");
  }
}

/** The message that answers the `tools/call` of this id. */
export function mcpToolResult(id: RpcId, { content, isError }: ToolResult): Record<string, unknown> {
  const blocks = content.map((part) =>
    part.type === "text" ? part : { type: "image", data: part.data, mimeType: part.mediaType },
  );
  return { jsonrpc: "2.0", id, result: { content: blocks, isError } };
}
