import type { Adapter } from "@turnwise/core";
import type { ModelRequest } from "../model/script.ts";
import type { AgentSetup, AgentTools } from "./setup.ts";

type ClaudeCodeTools = AgentTools & Required<Pick<AgentTools, "backgroundShell" | "subagent" | "question" | "mcp">>;

const tools: ClaudeCodeTools = {
  shell: (command) => ({ name: "Bash", input: { command } }),
  backgroundShell: (command) => ({ name: "Bash", input: { command, run_in_background: true } }),
  write: (path, text) => ({ name: "Write", input: { file_path: path, content: text } }),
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
  const wantsSummary = last.text.includes("<analysis>") && last.text.includes("<summary>");
  return wantsSummary ? "<summary>A scripted summary of the conversation.</summary>" : undefined;
}

/** The pinned Claude Code on the scripted model. Pass it the adapter's factory: `claudeCodeSetup(claude)`. */
export function claudeCodeSetup(claude: (options: { command: string }) => Adapter): AgentSetup<ClaudeCodeTools> {
  return {
    name: "claude",
    pinned: "claude",
    tools,
    side,
    async prepare({ command, modelUrl, sandbox }) {
      // Other modes ask the model whether a call is safe.
      await sandbox.write("~/.claude/settings.json", JSON.stringify({ permissions: { defaultMode: "default" } }));
      return {
        adapter: claude({ command }),
        env: {
          ANTHROPIC_BASE_URL: modelUrl,
          ANTHROPIC_API_KEY: "scripted",
          ANTHROPIC_MODEL: "claude-sonnet-5-6",
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
          DISABLE_TELEMETRY: "1",
          DISABLE_ERROR_REPORTING: "1",
          DISABLE_AUTOUPDATER: "1",
        },
      };
    },
  };
}
