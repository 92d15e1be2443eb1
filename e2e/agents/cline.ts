import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { cline } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";

/** Cline on the scripted model. */
export const setup: AgentSetup = {
  name: "cline",
  pinned: "cline",
  async prepare({ command, modelUrl, sandbox }) {
    const login = ["--provider", "openai-compatible", "--apikey", "no-key", "--modelid", "scripted"];
    await promisify(execFile)(command, ["auth", ...login, "--baseurl", `${modelUrl}/v1`], {
      env: sandbox.env,
      cwd: sandbox.cwd,
    });
    return {
      adapter: cline({ command }),
      env: { CLINE_PROVIDER: "openai-compatible", CLINE_MODEL: "scripted", CLINE_API_KEY: "no-key" },
    };
  },
  tools: {
    shell: (command) => ({ name: "run_commands", input: { commands: [command] } }),
    write(path, text) {
      const lines = text.replace(/^/gm, "+");
      return {
        name: "apply_patch",
        input: { input: `*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch` },
      };
    },
    subagent: ({ description, prompt }) => ({
      name: "spawn_agent",
      input: { systemPrompt: description, task: prompt },
    }),
  },
};
