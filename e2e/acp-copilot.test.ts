import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/copilot.ts";

const mode = "https://agentclientprotocol.com/protocol/session-modes#plan";

acpScenarios(setup, ["shell", "tools", "usage"], {
  mode,
  option: { id: "mode", value: mode },
  limits: {
    lateUsage: "Copilot counts tokens at a turn's end",
    skip: {
      kill: "The process is a launcher, and the program behind it may still finish the turn",
      questions: "The set-up has no question tool for Copilot",
      "background-subagent": "Copilot keeps the prompt open until its background subagents have ended",
    },
  },
});
