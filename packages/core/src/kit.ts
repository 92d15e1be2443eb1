export { stripColours } from "./kit/colours.ts";
export { DeltaLines, type DeltaLinesOptions } from "./kit/delta-lines.ts";
export { isRpcId, RPC_ERROR, type RpcId } from "./kit/json-rpc.ts";
export { type McpAction, mcpToolResult, readMcpMessage, type ToolResult } from "./kit/mcp.ts";
export { type OpenRequest, OpenRequests } from "./kit/open-requests.ts";
export { type CallRules, PendingCalls } from "./kit/pending-calls.ts";
export { type ProviderError, providerFailure } from "./kit/provider-failure.ts";
export { type HostPlace, openRelay, type Relay, type RelayClient } from "./kit/relay.ts";
export { serveTools, type ToolCaller, type ToolServer } from "./kit/tool-server.ts";
