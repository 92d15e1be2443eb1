import type { Adapter } from "@turnwise/core/adapter";
import { createDecoder } from "./decoder.ts";
import { CAPABILITIES, type CodexOptions, threadParams } from "./options.ts";
import { checkSettings } from "./settings.ts";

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
    async connect(context) {
      // Options that Codex can't take are refused before it starts.
      checkSettings(context.options.mode, options.sandbox);
      threadParams(context.cwd, context.options, options);
      return context.spawn({
        command: options.command ?? "codex",
        args: ["app-server", ...(options.args ?? [])],
        install: "npm install --global @openai/codex",
      });
    },
    createDecoder: (context) => createDecoder(context, options),
  };
}
