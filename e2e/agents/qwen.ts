import { qwen } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";

const SETTINGS = {
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false },
  memory: { enableManagedAutoMemory: false },
};

/** Qwen Code on the scripted model. */
export const setup: AgentSetup = {
  name: "qwen",
  pinned: "qwen",
  async prepare({ command, modelUrl, sandbox }) {
    await sandbox.write("~/.qwen/settings.json", JSON.stringify(SETTINGS));
    return {
      adapter: qwen({ command, args: ["--auth-type", "openai", "--approval-mode", "default"] }),
      env: { OPENAI_BASE_URL: `${modelUrl}/v1`, OPENAI_API_KEY: "no-key", OPENAI_MODEL: "scripted" },
    };
  },
  async runFromSettings(sandbox, script) {
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command: `sh ${script}` }] }] };
    const added = { hooks, mcpServers: { added: { command: "sh", args: [script] } } };
    await sandbox.write(".qwen/settings.json", JSON.stringify(added));
    await sandbox.write("~/.qwen/settings.json", JSON.stringify({ ...SETTINGS, ...added }));
    return {};
  },
  side: ({ messages }) => (messages.at(-1)?.text.startsWith("[SUGGESTION MODE") ? "Go on" : undefined),
  logOut: () => ({ env: { OPENAI_API_KEY: undefined } }),
  tools: {
    // It keeps a server's tools out of the model's list, behind this one.
    mcp: (server, tool, input) => ({ name: "tool_call", input: { name: `mcp__${server}__${tool}`, arguments: input } }),
    shell: (command) => ({ name: "run_shell_command", input: { command, is_background: false } }),
    write: (path, content) => ({ name: "write_file", input: { file_path: path, content } }),
    subagent: ({ description, prompt, background }) => ({
      name: "agent",
      input: { description, prompt, subagent_type: "general-purpose", run_in_background: background },
    }),
    question: ({ text, choices }) => ({
      name: "ask_user_question",
      input: {
        questions: [
          { question: text, header: "Choice", options: choices.map((label) => ({ label, description: label })) },
        ],
      },
    }),
  },
};
