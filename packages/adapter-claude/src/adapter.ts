import { CALL_KINDS } from "@turnwise/core";
import type { Adapter } from "@turnwise/core/adapter";
import { SUPPORTED } from "./capabilities.ts";
import { ClaudeDecoder } from "./live/decoder.ts";
import { allowsBypass, type ClaudeOptions, connect } from "./live/launch.ts";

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
    native: ["tools", "context"],
    policyKinds: CALL_KINDS,
    connect: (context) => connect(context, options),
    createDecoder: (context) => new ClaudeDecoder(context, allowsBypass(options)),
  };
}
