import { acpScenarios, BASICS } from "./acp-scenarios.ts";
import { codexAcpSetup } from "./agents/codex-acp.ts";

const lateUsage = "The bridge counts tokens at a turn's end";
const options = { limits: { lateUsage }, model: "gpt-6.1-terra", mode: "workspace-write" };

acpScenarios(codexAcpSetup(), [...BASICS, "steer", "interrupt", "questions"], options);
acpScenarios(codexAcpSetup({ protocolVersion: 2 }), [...BASICS, "resume", "interrupt"], {
  ...options,
  limits: { lateUsage, skip: { "interrupt-command": "Codex lets the command run on, as background work" } },
});
