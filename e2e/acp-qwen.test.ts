import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/qwen.ts";

acpScenarios(setup, ["subagents", "questions"], {
  mode: "auto-edit",
  option: { id: "mode", value: "auto-edit" },
  limits: {
    skip: {
      model: "Qwen Code has only the model that its environment names",
      "background-subagent": "Qwen Code shows nothing of a background subagent but its end",
    },
  },
});
