import { acpScenarios } from "./acp-scenarios.ts";
import { claudeAcpSetup } from "./agents/claude-acp.ts";

const options = { model: "haiku", modelOnWire: "claude-haiku-5-5", mode: "acceptEdits" };

acpScenarios(claudeAcpSetup(), ["subagents", "instructions"], {
  ...options,
  limits: { skip: { "background-subagent": "In version 1 the prompt stays open until its background children end" } },
});
acpScenarios(claudeAcpSetup({ protocolVersion: 2 }), ["background-subagent", "stop", "stop-command"], options);
