import { grok } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";

/** By default it runs `touch` unasked. */
const ASK = '[permission]\nask = ["Bash"]\n';

function config(modelUrl: string): string {
  const model = (name: string): string =>
    `[model.${name}]\nmodel = "${name}"\nbase_url = "${modelUrl}/v1"\napi_key = "no-key"\ncontext_window = 200000\n`;
  return `[cli]\nauto_update = false\n[models]\ndefault = "scripted"\n${model("scripted")}${model("second")}`;
}

/** Grok Build on the scripted model, which it knows as `scripted` and `second`. */
export const setup: AgentSetup = {
  name: "grok",
  pinned: "grok",
  async prepare({ command, modelUrl, sandbox, approvals }) {
    await sandbox.write("~/.grok/config.toml", config(modelUrl) + (approvals ? ASK : ""));
    return { adapter: grok({ command }), env: { XAI_API_KEY: "no-key", GROK_TELEMETRY_ENABLED: "0" } };
  },
  side: ({ messages, tools }) =>
    tools.length === 1 || messages.at(-1)?.text.includes("dashboard line") ? "Scripted" : undefined,
  tools: {
    mcp: (server, tool, input) => ({ name: "use_tool", input: { tool_name: `${server}__${tool}`, tool_input: input } }),
    shell: (command) => ({ name: "run_terminal_command", input: { command, description: "Run a check" } }),
    write: (path, content) => ({ name: "write", input: { file_path: path, content } }),
    subagent: ({ description, prompt, background }) => ({
      name: "spawn_subagent",
      input: { description, prompt, subagent_type: "general-purpose", background },
    }),
    question: ({ text, choices }) => ({
      name: "ask_user_question",
      input: { questions: [{ question: text, options: choices.map((label) => ({ label, description: label })) }] },
    }),
  },
};
