import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/cline.ts";

acpScenarios(setup, ["shell", "approvals"], {
  model: "second",
  mode: "plan",
  limits: {
    skip: {
      images: "Cline gives the scripted model no image",
      "background-subagent": "Cline's subagents run in the foreground",
    },
  },
});
