import { gemini, type PresetOptions } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";

const SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false },
};

/** Gemini CLI on the scripted model. `settings` replaces top-level keys of its `settings.json`. */
export function geminiSetup(options: PresetOptions = {}, settings: object = {}): AgentSetup {
  return {
    name: "gemini",
    pinned: "gemini",
    async prepare({ command, modelUrl, sandbox, approvals }) {
      await sandbox.write("~/.gemini/settings.json", JSON.stringify({ ...SETTINGS, ...settings }));
      // In any other mode, Gemini refuses its own subagents.
      const args = ["--model", "gemini-2.5-flash", ...(approvals ? [] : ["--approval-mode", "yolo"])];
      return {
        adapter: gemini({ command, args, ...options }),
        env: { GEMINI_API_KEY: "scripted", GOOGLE_GEMINI_BASE_URL: modelUrl, GEMINI_CLI_NO_RELAUNCH: "true" },
      };
    },
    async permissive(sandbox) {
      const allowed = ["run_shell_command", "write_file", "replace", "read_file"];
      await sandbox.write(".gemini/settings.json", JSON.stringify({ tools: { allowed } }));
      await sandbox.write(
        "~/.gemini/policies/all.toml",
        '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n',
      );
      return { mode: "yolo" };
    },
    logOut: () => ({ env: { GEMINI_API_KEY: undefined } }),
    asksForReasoning: ({ body }) => JSON.stringify(body).includes('"includeThoughts":true'),
    defaults: {
      async prepare({ command, modelUrl, sandbox }) {
        await sandbox.write("~/.gemini/settings.json", JSON.stringify({ security: { auth: SETTINGS.security.auth } }));
        return { adapter: gemini({ command }), env: { GEMINI_API_KEY: "scripted", GOOGLE_GEMINI_BASE_URL: modelUrl } };
      },
    },
    tools: {
      read: (path) => ({ name: "read_file", input: { file_path: path } }),
      shell: (command) => ({ name: "run_shell_command", input: { command, description: "Run a check" } }),
      write: (path, content) => ({ name: "write_file", input: { file_path: path, content } }),
      subagent: ({ prompt }) => ({ name: "invoke_agent", input: { agent_name: "generalist", prompt } }),
      report: (result) => ({ calls: [{ name: "complete_task", input: { result } }] }),
    },
  };
}

export const setup: AgentSetup = geminiSetup();
