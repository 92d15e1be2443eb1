import { join } from "node:path";
import { copilot } from "@turnwise/adapter-acp";
import { type AgentSetup, agentsFolder } from "@turnwise/testkit";

/** GitHub Copilot CLI on the scripted model. */
export const setup: AgentSetup = {
  name: "copilot",
  pinned: "copilot",
  prepare: ({ command, modelUrl }) => ({
    adapter: copilot({ command }),
    env: {
      COPILOT_PROVIDER_BASE_URL: `${modelUrl}/v1`,
      COPILOT_MODEL: "scripted",
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      // It unpacks itself there, which takes ten seconds.
      XDG_CACHE_HOME: join(agentsFolder(), "copilot", "cache"),
    },
  }),
  logOut: () => ({ env: { COPILOT_PROVIDER_BASE_URL: undefined, COPILOT_OFFLINE: undefined } }),
  tools: {
    shell: (command) => ({ name: "bash", input: { command, description: "Run a check" } }),
    write: (path, text) => ({ name: "create", input: { path, file_text: text } }),
    subagent: ({ description, prompt, background }) => ({
      name: "task",
      input: {
        name: "helper",
        description,
        prompt,
        agent_type: "general-purpose",
        mode: background ? "background" : "sync",
      },
    }),
  },
};
