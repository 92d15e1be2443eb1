import { codexAcp, type PresetOptions } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";
import { CODEX_ENV, codexTools, writeCodexHome } from "./codex.ts";

/** codex-acp on the scripted model. It brings its own Codex, which is set up as the plain one is. */
export function codexAcpSetup(options: PresetOptions = {}): AgentSetup {
  return {
    name: `codex-acp v${options.protocolVersion ?? 1}`,
    pinned: "codex-acp",
    async prepare({ command, modelUrl, sandbox, approvals }) {
      await writeCodexHome(sandbox, modelUrl);
      const mode = approvals ? "read-only" : "agent-full-access";
      return {
        adapter: codexAcp({ command, ...options }),
        env: { ...CODEX_ENV, INITIAL_AGENT_MODE: mode, NO_BROWSER: "1" },
      };
    },
    side: (request) =>
      JSON.stringify(request.body).includes("generate a very short title") ? '{"title":"Scripted"}' : undefined,
    tools: {
      ...codexTools,
      shell(cmd) {
        const call = codexTools.shell(cmd);
        // In read-only mode, Codex asks only about a command that wants out of the sandbox.
        const escalation = cmd.startsWith("touch ") && {
          sandbox_permissions: "require_escalated",
          justification: "It writes a file.",
        };
        return { ...call, input: { ...(call.input as object), ...escalation } };
      },
    },
  };
}
