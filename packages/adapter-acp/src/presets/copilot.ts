import { TurnwiseError } from "@turnwise/core";
import type { ConnectContext } from "@turnwise/core/adapter";

/** Copilot CLI ignores the stdio MCP servers of a `session/new`, and takes them on its command line. */
export async function prepareCopilot({ options }: ConnectContext): Promise<{ args: string[] }> {
  const servers = Object.entries(options.mcpServers ?? {}).flatMap(([name, server]) => {
    if (!("command" in server)) return [];
    if (Object.keys(server.env ?? {}).length > 0) {
      const reason = "would be on its command line, which other users can read";
      throw new TurnwiseError("unsupported", `For Copilot CLI, the \`env\` of the MCP server "${name}" ${reason}.`);
    }
    return [[name, { type: "local", command: server.command, args: server.args ?? [], tools: ["*"] }]];
  });
  const config = JSON.stringify({ mcpServers: Object.fromEntries(servers) });
  return { args: servers.length > 0 ? ["--additional-mcp-config", config] : [] };
}
