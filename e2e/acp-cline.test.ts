import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/cline.ts";

acpScenarios(setup, ["shell", "approvals", "images"], {
  model: "second",
  mode: "plan",
  limits: { skip: { "background-subagent": "Cline's subagents run in the foreground" } },
});
