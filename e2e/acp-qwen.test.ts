import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/qwen.ts";

acpScenarios(setup, ["subagents", "questions"], {
  mode: "auto-edit",
  option: { id: "mode", value: "auto-edit" },
  limits: {
    skip: {
      model: "Qwen Code has only the model that its environment names",
      images: "Qwen Code gives a placeholder for an image to a model that it doesn't know",
      "background-subagent": "Qwen Code shows nothing of a background subagent but its end",
    },
  },
});
