import { acpScenarios, BASICS } from "./acp-scenarios.ts";
import { claudeAcpSetup } from "./agents/claude-acp.ts";

const lateUsage = "The bridge counts tokens at a turn's end";
const options = { limits: { lateUsage }, model: "haiku", modelOnWire: "claude-haiku-5-5", mode: "acceptEdits" };

acpScenarios(claudeAcpSetup(), [...BASICS, "subagents", "instructions"], {
  ...options,
  limits: {
    lateUsage,
    skip: { "background-subagent": "In version 1 the prompt stays open until its background children end" },
  },
});
acpScenarios(
  claudeAcpSetup({ protocolVersion: 2 }),
  [...BASICS, "background-subagent", "stop", "stop-command"],
  options,
);
