import { opencode, type PresetOptions } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";

const MODEL = {
  cost: { input: 3, output: 15 },
  limit: { context: 200_000, output: 8000 },
  modalities: { input: ["text", "image"], output: ["text"] },
};

/** OpenCode on the scripted model, which it knows as `mock/scripted` and `mock/second`. */
function opencodeSetup(options: PresetOptions = {}): AgentSetup {
  return {
    name: "opencode",
    pinned: "opencode",
    prepare({ command, modelUrl, approvals }) {
      const mock = {
        npm: "@ai-sdk/anthropic",
        options: { baseURL: `${modelUrl}/v1`, apiKey: "scripted" },
        models: { scripted: MODEL, second: MODEL },
      };
      const permission = approvals ? { bash: "ask", edit: "ask" } : {};
      return {
        adapter: opencode({ command, ...options }),
        env: {
          OPENCODE_CONFIG_CONTENT: JSON.stringify({
            model: "mock/scripted",
            enabled_providers: ["mock"],
            provider: { mock },
            permission,
          }),
          OPENCODE_PURE: "1",
          OPENCODE_DISABLE_AUTOUPDATE: "1",
          OPENCODE_DISABLE_MODELS_FETCH: "1",
          OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
          OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
          npm_config_offline: "true",
        },
      };
    },
    tools: {
      shell: (command) => ({ name: "bash", input: { command, description: "Run a check" } }),
      write: (filePath, content) => ({ name: "write", input: { filePath, content } }),
      subagent: ({ description, prompt }) => ({
        name: "task",
        input: { description, prompt, subagent_type: "general" },
      }),
    },
  };
}

export const setup: AgentSetup = opencodeSetup();
