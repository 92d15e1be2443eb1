import { conformance } from "@turnwise/testkit/vitest";
import { acp } from "../src/index.ts";

for (const agent of [
  "claude",
  "cline",
  "codex",
  "copilot",
  "gemini",
  "grok",
  "kimi",
  "made",
  "omp",
  "opencode",
  "qwen",
]) {
  const folder = new URL(`../../../test-fixtures/recordings/${agent}-acp`, import.meta.url);
  conformance((options) => acp({ command: "none", ...options }), folder);
}
