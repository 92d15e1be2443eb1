import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/opencode.ts";

acpScenarios(setup, ["edit", "subagents"], {
  model: "mock/second",
  modelOnWire: "second",
  mode: "plan",
  limits: {
    hiddenSubagents: "OpenCode shows only the call that delegates, and the report",
    skip: {
      questions: "OpenCode has no question tool in ACP mode",
      "background-subagent": "OpenCode's subagents run in the foreground",
    },
  },
});
