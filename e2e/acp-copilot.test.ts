import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/copilot.ts";

const mode = "https://agentclientprotocol.com/protocol/session-modes#plan";

acpScenarios(setup, ["shell", "tools", "usage"], {
  mode,
  option: { id: "mode", value: mode },
  limits: { lateUsage: "Copilot counts tokens at a turn's end" },
});
