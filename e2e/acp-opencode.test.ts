import { acpScenarios, BASICS } from "./acp-scenarios.ts";
import { setup } from "./agents/opencode.ts";

acpScenarios(setup, [...BASICS, "edit", "subagents"], {
  model: "mock/second",
  modelOnWire: "second",
  mode: "plan",
  limits: {
    lateUsage: "OpenCode counts tokens at a turn's end",
    hiddenSubagents: "OpenCode shows only the call that delegates, and the report",
    skip: {
      questions: "OpenCode has no question tool in ACP mode",
      "background-subagent": "OpenCode's subagents run in the foreground",
    },
  },
});
