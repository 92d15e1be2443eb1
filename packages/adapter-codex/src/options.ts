import { type AgentOptions, type Capability, type McpServer, TurnwiseError } from "@turnwise/core";
import type { Params } from "./rpc.ts";

/** Options of {@link codex}. What is left out comes from Codex's own `config.toml`. */
export interface CodexOptions {
  /** The program to start. The default is `codex`, from the PATH. */
  command?: string;
  /** More arguments, which follow `app-server`. */
  args?: string[];
  /** What commands may touch without asking. */
  sandbox?: "read-only" | "workspace-write" | "danger-full-access";
  /** How hard the model reasons, such as `low` or `high`. */
  effort?: string;
  /** Overrides of `config.toml` for this session. A key may be a dotted path, such as `features.multi_agent_v2`. */
  config?: Record<string, unknown>;
}

export const CAPABILITIES: readonly Capability[] = [
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  "images",
  "steer",
  "interrupt",
  "setOption",
  "stop",
  "compact",
  "rewind",
  "listSessions",
  "approvals",
  "questions",
  "subagents",
  "usage",
];

function serverOf(name: string, server: McpServer): Params {
  if (!/^[\w-]+$/.test(name)) {
    const message = `the MCP server name ${JSON.stringify(name)} may hold only letters, digits, "_" and "-" for Codex`;
    throw new TurnwiseError("invalid_argument", message);
  }
  if ("command" in server) return server;
  if (server.transport === "sse") {
    throw new TurnwiseError("unsupported", `the MCP server "${name}" uses SSE, and Codex takes only stdio and HTTP`);
  }
  return { url: server.url, http_headers: server.headers };
}

/** The parameters that `thread/start`, `thread/resume` and `thread/fork` share. Throws for what Codex can't take. */
export function threadParams(cwd: string, session: AgentOptions, own: CodexOptions): Params {
  const config: Params = { ...own.config };
  if (own.effort !== undefined) config.model_reasoning_effort = own.effort;
  for (const [name, server] of Object.entries(session.mcpServers ?? {})) {
    config[`mcp_servers.${name}`] = serverOf(name, server);
  }
  return {
    cwd,
    model: session.model,
    approvalPolicy: session.mode === "plan" ? undefined : session.mode,
    sandbox: own.sandbox,
    developerInstructions: session.instructions,
    config: Object.keys(config).length > 0 ? config : undefined,
  };
}
