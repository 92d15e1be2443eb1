import { acpScenarios } from "./acp-scenarios.ts";
import { codexAcpSetup } from "./agents/codex-acp.ts";

const options = { model: "gpt-6.1-terra", mode: "workspace-write" };

acpScenarios(codexAcpSetup(), ["steer", "interrupt"], options);
acpScenarios(codexAcpSetup({ protocolVersion: 2 }), ["resume"], options);
