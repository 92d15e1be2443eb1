import type { Adapter } from "@turnwise/core/adapter";
import { ClaudeDecoder } from "./live/decoder.ts";
import { SUPPORTED } from "./live/info.ts";
import { type ClaudeOptions, connect } from "./live/launch.ts";

/**
 * The adapter for Claude Code, which it drives over the CLI's stream-json protocol.
 *
 * @example
 * await using session = await openSession(claude(), { cwd, onApproval: () => "allow" });
 * await session.prompt("Fix the failing test");
 */
export function claude(options: ClaudeOptions = {}): Adapter {
  return {
    contract: 1,
    name: "claude",
    protocol: "claude",
    capabilities: SUPPORTED,
    connect: (context) => connect(context, options),
    createDecoder: (context) => new ClaudeDecoder(context),
  };
}
