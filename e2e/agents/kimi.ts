import { kimi } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";

/** Kimi Code on the scripted model. */
export const setup: AgentSetup = {
  name: "kimi",
  pinned: "kimi",
  prepare: ({ command, modelUrl }) => ({
    adapter: kimi({ command }),
    env: {
      KIMI_MODEL_PROVIDER_TYPE: "openai",
      KIMI_MODEL_BASE_URL: `${modelUrl}/v1`,
      KIMI_MODEL_NAME: "scripted",
      KIMI_MODEL_API_KEY: "no-key",
      KIMI_DISABLE_TELEMETRY: "1",
      KIMI_CODE_NO_AUTO_UPDATE: "1",
    },
  }),
  logOut: () => ({ env: { KIMI_MODEL_NAME: undefined, KIMI_MODEL_API_KEY: undefined } }),
  tools: {
    shell: (command) => ({ name: "Bash", input: { command } }),
    write: (path, content) => ({ name: "Write", input: { path, content } }),
    subagent: ({ description, prompt, background }) => ({
      name: "Agent",
      input: { description, prompt, run_in_background: background },
    }),
    question: ({ text, choices }) => ({
      name: "AskUserQuestion",
      input: { questions: [{ question: text, options: choices.map((label) => ({ label, description: label })) }] },
    }),
  },
};
