import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/kimi.ts";

acpScenarios(setup, ["shell", "subagents"], {
  mode: "yolo",
  option: { id: "mode", value: "yolo" },
  limits: {
    hiddenSubagents: "Kimi Code shows only the call that delegates, and the report",
    skip: {
      model: "Kimi Code has only the model that its environment names",
      "model-error": "Kimi Code hides a model's error, so the turn has only an `empty_turn` notice",
      "background-subagent": "Kimi Code never tells of a background subagent's end",
    },
  },
});
