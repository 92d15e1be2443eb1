import { acpScenarios } from "./acp-scenarios.ts";
import { setup } from "./agents/grok.ts";

acpScenarios(setup, ["subagents", "denyMessage"], { model: "second" });
