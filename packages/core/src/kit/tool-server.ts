import type { ToolDefinition } from "../contract/adapter.ts";
import type { Host } from "../contract/host.ts";
import { messageOf } from "../model/errors.ts";
import { parseJson } from "../model/json.ts";
import type { McpServer } from "../model/options.ts";
import type { RpcId } from "./json-rpc.ts";
import { type McpAction, mcpToolResult, readMcpMessage, type ToolResult } from "./mcp.ts";
import { type HostPlace, openRelay, type RelayClient } from "./relay.ts";

/** Runs one of the app's tools. `signal` aborts when the agent no longer waits, and `meta` is the call's `_meta`. */
export type ToolCaller = (
  name: string,
  input: unknown,
  call: { signal: AbortSignal; meta: Record<string, unknown> },
) => Promise<ToolResult>;

/** The app's tools as an MCP server that an agent can start. */
export interface ToolServer {
  readonly server: McpServer;
  /** Aborts the calls under way, and ends every copy of the server. Never rejects. */
  close(): Promise<void>;
}

async function serveClient(client: RelayClient, tools: readonly ToolDefinition[], call: ToolCaller): Promise<void> {
  const running = new Map<RpcId, AbortController>();

  async function run({ id, name, input, meta }: Extract<McpAction, { type: "call" }>): Promise<void> {
    const controller = new AbortController();
    running.get(id)?.abort();
    running.set(id, controller);
    let result: ToolResult;
    try {
      result = await call(name, input, { signal: controller.signal, meta });
    } catch (error) {
      result = { content: [{ type: "text", text: messageOf(error) }], isError: true };
    }
    if (running.get(id) === controller) running.delete(id);
    if (!controller.signal.aborted) client.write(JSON.stringify(mcpToolResult(id, result)));
  }

  const abortAll = (): void => {
    for (const controller of running.values()) controller.abort();
  };
  client.signal.addEventListener("abort", abortAll);
  try {
    for await (const line of client.lines) {
      if (client.signal.aborted) break;
      const action = readMcpMessage(parseJson(line), tools);
      if (action.type === "reply") client.write(JSON.stringify(action.message));
      else if (action.type === "call") void run(action);
      else if (action.type === "cancel") running.get(action.id)?.abort();
    }
  } finally {
    // Closing a server's stdin is how an MCP client shuts it down.
    abortAll();
  }
}

/** Serves tools to any agent that takes MCP servers, through a relay. Rejects as {@link openRelay} does. */
export async function serveTools(
  host: Host,
  place: HostPlace,
  tools: readonly ToolDefinition[],
  call: ToolCaller,
): Promise<ToolServer> {
  const { command, args, close } = await openRelay(host, place, (client) => serveClient(client, tools, call));
  return { server: { command, args }, close };
}
