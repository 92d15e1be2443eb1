import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import type { ToolCall } from "../wire.ts";

/** Which tool a call is of. `input` is set where the call's own input wraps the tool's. */
export interface Identity {
  name: string | undefined;
  server?: string;
  input?: unknown;
}

/** A title of one word is the tool's name. */
export function nameInTitle(title: string | null | undefined): string | undefined {
  return /^[\w.-]+$/.exec(title ?? "")?.[0];
}

/** Agents join a server's name and its tool's in many ways, so only a known server can be split off. */
function ofKnownServer(name: string, servers: readonly string[]): Identity | undefined {
  const bare = name.replace(/^mcp_{1,2}/, "");
  for (const server of servers) {
    const tool = bare.startsWith(server) ? /^(?:__|[_./:-])(.+)$/.exec(bare.slice(server.length))?.[1] : undefined;
    if (tool) return { name: tool, server };
  }
  return undefined;
}

/** The tool's name and server, where the call gives them away. `servers` are those that the host gave the agent. */
export function identityOf(update: ToolCall, servers: readonly string[]): Identity {
  const input = fieldsOf(update.rawInput);
  if (typeof input.server === "string" && typeof input.tool === "string" && "arguments" in input)
    return { name: input.tool, server: input.server, input: input.arguments };
  // Oh My Pi runs most tools by a write to a device of the tool's name.
  const device = update.kind === "execute" ? /^xd:\/\/([\w.-]+)$/.exec(stringOf(input.path) ?? "")?.[1] : undefined;
  const name = device ?? update.name ?? undefined;
  const label = name ?? (update.kind === "execute" ? undefined : nameInTitle(update.title)) ?? "";
  const prefixed = /^mcp__(.+?)__(.+)$/.exec(label);
  if (prefixed) return { name: prefixed[2], server: prefixed[1] };
  const titled = name === undefined ? /^(\S+) \((\S+) MCP Server\)/.exec(update.title ?? "") : null;
  if (titled) return { name: titled[1], server: titled[2] };
  const builtIn = !device && update.kind && update.kind !== "other";
  return (builtIn ? undefined : ofKnownServer(label, servers)) ?? { name };
}
