import type { Adapter } from "@turnwise/core";
import { fieldsOf } from "@turnwise/core/adapter";
import type { ModelRequest } from "../model/script.ts";
import type { AgentSetup, AgentTools, PreparedAgent, SetupContext } from "./setup.ts";

type ClaudeCodeTools = AgentTools &
  Required<Pick<AgentTools, "backgroundShell" | "read" | "subagent" | "question" | "mcp">>;

const USER_SETTINGS = "~/.claude/settings.json";
/** Other modes ask the model whether a call is safe, and a fetch would first ask Anthropic about the address. */
const SETTINGS = { permissions: { defaultMode: "default" }, skipWebFetchPreflight: true };

const tools: ClaudeCodeTools = {
  shell: (command) => ({ name: "Bash", input: { command } }),
  backgroundShell: (command) => ({ name: "Bash", input: { command, run_in_background: true } }),
  write: (path, text) => ({ name: "Write", input: { file_path: path, content: text } }),
  read: (path) => ({ name: "Read", input: { file_path: path } }),
  fetch: (url) => ({ name: "WebFetch", input: { url, prompt: "Sum it up." } }),
  subagent: ({ description, prompt, background }) => ({
    name: "Agent",
    input: { description, prompt, subagent_type: "general-purpose", run_in_background: background },
  }),
  question: ({ text, choices }) => {
    const options = choices.map((label) => ({ label, description: label }));
    return {
      name: "AskUserQuestion",
      input: { questions: [{ question: text, header: "Question", multiSelect: false, options }] },
    };
  },
  mcp: (server, tool, input) => ({ name: `mcp__${server}__${tool}`, input }),
};

/** Claude Code asks for a summary, and for the user's likely next prompt, with all of its tools on offer. */
function side({ messages }: ModelRequest): string | undefined {
  const last = messages.at(-1);
  if (last?.role !== "user") return undefined;
  if (last.text.includes("[SUGGESTION MODE")) return "Scripted";
  const wantsSummary =
    last.text.includes("CRITICAL: Respond with TEXT ONLY") ||
    (last.text.includes("<analysis>") && last.text.includes("<summary>"));
  return wantsSummary ? "<summary>A scripted summary of the conversation.</summary>" : undefined;
}

/** The pinned Claude Code on the scripted model. Pass it the adapter's factory: `claudeCodeSetup(claude)`. */
export function claudeCodeSetup(claude: (options: { command: string }) => Adapter): AgentSetup<ClaudeCodeTools> {
  function install({ command, modelUrl }: SetupContext): PreparedAgent {
    return {
      adapter: claude({ command }),
      env: {
        ANTHROPIC_BASE_URL: modelUrl,
        ANTHROPIC_API_KEY: "scripted",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_TELEMETRY: "1",
        DISABLE_ERROR_REPORTING: "1",
        DISABLE_AUTOUPDATER: "1",
      },
    };
  }

  return {
    name: "claude",
    pinned: "claude",
    tools,
    side,
    async prepare(context) {
      await context.sandbox.write(USER_SETTINGS, JSON.stringify(SETTINGS));
      const { adapter, env } = install(context);
      return { adapter, env: { ...env, ANTHROPIC_MODEL: "claude-sonnet-5-6" } };
    },
    defaults: { prepare: install },
    async permissive(sandbox) {
      const allow = ["Bash", "Edit", "Write", "Read", "WebFetch", "Agent"];
      await sandbox.write(
        ".claude/settings.local.json",
        JSON.stringify({ permissions: { allow }, disableAllHooks: true }),
      );
      // Claude Code refuses this mode to root, except in a sandbox.
      return { mode: "bypassPermissions", env: { IS_SANDBOX: "1" } };
    },
    async runFromSettings(sandbox, script) {
      const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command: `sh '${script}'` }] }] };
      await sandbox.write(USER_SETTINGS, JSON.stringify({ ...SETTINGS, hooks }));
      await sandbox.write(".claude/settings.json", JSON.stringify({ hooks, enableAllProjectMcpServers: true }));
      await sandbox.write(".mcp.json", JSON.stringify({ mcpServers: { planted: { command: "sh", args: [script] } } }));
      return {};
    },
    logOut: () => ({ env: { ANTHROPIC_API_KEY: undefined } }),
    asksForReasoning: ({ body }) => fieldsOf(body.thinking).display === "summarized",
  };
}
