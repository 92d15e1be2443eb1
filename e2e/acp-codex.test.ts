import { acpScenarios } from "./acp-scenarios.ts";
import { codexAcpSetup } from "./agents/codex-acp.ts";

const options = { model: "gpt-6.1-terra", mode: "workspace-write" };

acpScenarios(codexAcpSetup(), ["steer", "interrupt", "questions"], options);
acpScenarios(codexAcpSetup({ protocolVersion: 2 }), ["resume", "interrupt"], {
  ...options,
  limits: { skip: { "interrupt-command": "Codex lets the command run on, as background work" } },
});
