import { join, resolve } from "node:path";
import { type AgentOptions, type McpServer, TurnwiseError } from "@turnwise/core";
import type { ConnectContext, Connection, Environment } from "@turnwise/core/adapter";
import { FINDINGS } from "../resume/findings.ts";
import { prepareResume } from "../resume/prepare.ts";
import { APP_SERVER } from "./app-tools.ts";
import { controlRequest } from "./lines.ts";

/** Options of {@link claude}. */
export interface ClaudeOptions {
  /** The program to run. The default is `claude`, found on the session's PATH. */
  command?: string;
  /** More arguments for it, such as `["--allowed-tools", "Read"]`. */
  args?: string[];
  /** Lets `setOption` switch to the mode `bypassPermissions`. Claude Code then refuses to start as root. */
  allowBypassPermissions?: boolean;
}

const PROTOCOL = [
  "--print",
  "--input-format=stream-json",
  "--output-format=stream-json",
  "--verbose",
  "--include-partial-messages",
  "--permission-prompt-tool=stdio",
  "--replay-user-messages",
  "--forward-subagent-text",
];

const ENV = {
  CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: "1",
  // Otherwise the transcript lags by about 100 ms, and a kill just after a turn loses that turn.
  CLAUDE_CODE_EAGER_FLUSH: "1",
};

const ALLOW_BYPASS = "--allow-dangerously-skip-permissions";

/** Whether Claude Code will take the mode `bypassPermissions` after it has started in another. */
export const allowsBypass = ({ allowBypassPermissions, args }: ClaudeOptions): boolean =>
  allowBypassPermissions === true || args?.includes(ALLOW_BYPASS) === true;

const MCP_REQUEST = "mcp-servers";
/**
 * What the decoder writes to add the MCP servers. The connection sends the real request in its place, so their
 * secrets are in no argument, variable, file or recording.
 */
export const MCP_PLACEHOLDER = controlRequest(MCP_REQUEST, { subtype: "mcp_set_servers" });

export async function connect(context: ConnectContext, own: ClaudeOptions): Promise<Connection> {
  const { options, tools, probing } = context;
  if (context.policy && isBare(context.env, own)) {
    const message = "Claude Code runs no hook with `--bare` or CLAUDE_CODE_SIMPLE, so a policy would see no call.";
    throw new TurnwiseError("unsupported", message);
  }
  const folders = foldersOf(context);
  const findings = await prepareResume(context, folders[0]);
  const resumed = findings ? { ...options, resume: findings.session, fork: false } : options;
  const args = [...PROTOCOL, ...argumentsOf(resumed)];
  if (own.allowBypassPermissions) args.push(ALLOW_BYPASS);
  if (tools?.length) args.push(`--allowed-tools=mcp__${APP_SERVER}`);
  if (probing) args.push("--no-session-persistence");
  const process = await context.spawn({
    command: own.command ?? "claude",
    args: [...args, ...(own.args ?? [])],
    env: ENV,
    folders,
    install: "npm install -g @anthropic-ai/claude-code",
  });
  const servers = Object.fromEntries(
    Object.entries(options.mcpServers ?? {}).map(([name, server]) => [name, serverOf(server)]),
  );
  // The request removes every server that it doesn't name.
  if (tools?.length) servers[APP_SERVER] = { type: "sdk", name: APP_SERVER };
  const mcpRequest = controlRequest(MCP_REQUEST, { subtype: "mcp_set_servers", servers });
  return {
    argv: process.argv,
    pid: process.pid,
    folders: process.folders,
    write: (line) => process.write(line === MCP_PLACEHOLDER ? mcpRequest : line),
    serve: async () => (findings ? [JSON.stringify({ type: "keep_alive", [FINDINGS]: findings })] : []),
    close: () => process.close(),
  };
}

const isBare = ({ CLAUDE_CODE_SIMPLE: simple }: Environment, { args }: ClaudeOptions): boolean =>
  /^(?:1|true|yes|on)$/i.test(simple?.trim() ?? "") || args?.includes("--bare") === true;

/** Each value is joined to its flag, so that none can pass for another flag. */
function argumentsOf({ model, mode, resume, fork, instructions, settings, reasoning }: AgentOptions): string[] {
  const args: string[] = [];
  if (model !== undefined) args.push(`--model=${model}`);
  if (mode !== undefined) args.push(`--permission-mode=${mode}`);
  if (settings === "none") args.push("--setting-sources=", "--strict-mcp-config");
  if (reasoning) args.push("--thinking-display=summarized");
  if (resume === undefined) return args;
  if (resume.trim() === "") throw new TurnwiseError("resume_failed", "The resume token is empty.");
  args.push(`--resume=${resume}`);
  if (fork) args.push("--fork-session");
  // Otherwise a resumed conversation keeps the system prompt that it began with.
  if (instructions !== undefined) args.push("--system-prompt-snapshot=off");
  return args;
}

function foldersOf({ env, cwd }: { env: Environment; cwd: string }): string[] {
  const home = env.USERPROFILE || env.HOME;
  const config = env.CLAUDE_CONFIG_DIR || (home && join(home, ".claude"));
  return config ? [resolve(cwd, config, "projects")] : [];
}

function serverOf(server: McpServer): Record<string, unknown> {
  if ("command" in server) return { type: "stdio", ...server };
  return { type: server.transport ?? "http", url: server.url, headers: server.headers };
}
