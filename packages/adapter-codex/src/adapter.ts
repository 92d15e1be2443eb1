import type { Adapter } from "@turnwise/core/adapter";
import { connect } from "./connection.ts";
import { createDecoder } from "./decoder.ts";
import { policyKindsOf } from "./hook.ts";
import { CAPABILITIES, type CodexOptions } from "./options.ts";
import { checkSettings } from "./settings.ts";
import { threadParams } from "./thread-params.ts";

/**
 * Drives Codex through `codex app-server`.
 *
 * @example
 * await using session = await openSession(codex({ sandbox: "workspace-write" }), { cwd, mode: "on-request" });
 */
export function codex(options: CodexOptions = {}): Adapter {
  return {
    contract: 1,
    name: "codex",
    protocol: "codex",
    capabilities: CAPABILITIES,
    // Its dynamic tools reach no subagent, and can't change on a resume, so the runtime supplies the app's over MCP.
    native: ["output", "context"],
    policyKinds: policyKindsOf(options),
    async connect(context) {
      // Options that Codex can't take are refused before it starts.
      checkSettings(context.options.mode, options.sandbox);
      threadParams(context, options);
      return connect(context, options);
    },
    createDecoder: (context) => createDecoder(context, options),
  };
}
