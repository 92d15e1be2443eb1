/** The parameters of the requests that set a session up. */
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type * as v1 from "@agentclientprotocol/sdk/unstable";
import { type McpServer, TurnwiseError } from "@turnwise/core";
import { version } from "../package.json";
import type { Link } from "./link.ts";
import type { Offer } from "./offer.ts";
import type { AcpOptions } from "./options.ts";

export function unsupported(what: string): TurnwiseError {
  return new TurnwiseError("unsupported", `This agent does not support ${what}.`);
}

/** A request for version 2 has the fields of both, since an agent that answers it with 1 reads only the older ones. */
export function initializeParams({ protocolVersion = 1, fs, terminal }: AcpOptions): object {
  const info = { name: "turnwise", version };
  const shared = { elicitation: { form: {} }, _meta: { terminal_output: true } };
  const first = {
    protocolVersion,
    clientInfo: info,
    clientCapabilities: {
      fs: { readTextFile: Boolean(fs), writeTextFile: fs === true },
      terminal: Boolean(terminal),
      session: { compaction: {}, notices: {}, configOptions: { boolean: {} } },
      subagents: {},
      plan: {},
      ...shared,
    },
  } satisfies v1.InitializeRequest;
  if (protocolVersion === 1) return first;
  return { ...first, ...({ protocolVersion, info, capabilities: shared } satisfies v2.InitializeRequest) };
}

function pairs(values: Record<string, string> = {}): { name: string; value: string }[] {
  return Object.entries(values).map(([name, value]) => ({ name, value }));
}

function serverParams(name: string, server: McpServer, offer: Offer, link: Link): v1.McpServer {
  const type = "command" in server ? "stdio" : (server.transport ?? "http");
  if (!offer.mcp[type])
    throw unsupported(`MCP servers over ${type}, such as "${name}"${name === "app" ? " for `tools`" : ""}`);
  if ("url" in server)
    return { type: server.transport ?? "http", name, url: server.url, headers: pairs(server.headers) };
  const stdio = { name, command: server.command, args: server.args ?? [], env: pairs(server.env) };
  return link.version === 2 ? Object.assign({ type }, stdio) : stdio;
}

/** What the requests for a new, loaded, resumed and forked session share. Refuses what the agent would ignore. */
export function sessionParams(link: Link, offer: Offer): v1.NewSessionRequest {
  const { instructions, mcpServers = {} } = link.context.options;
  const { additionalDirectories = [], fs, terminal } = link.options;
  if (instructions !== undefined && !offer.systemPrompt) throw unsupported("the option `instructions`");
  const moreRoots = additionalDirectories.length > 0;
  if (moreRoots && !offer.additionalDirectories && !fs && !terminal) throw unsupported("`additionalDirectories`");
  return {
    cwd: link.context.cwd,
    mcpServers: Object.entries(mcpServers).map(([name, server]) => serverParams(name, server, offer, link)),
    ...(moreRoots && offer.additionalDirectories && { additionalDirectories: [...additionalDirectories] }),
    ...(instructions && { systemPrompt: { mode: "append", content: [{ type: "text", text: instructions }] } }),
  };
}
