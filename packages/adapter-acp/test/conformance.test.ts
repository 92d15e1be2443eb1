import { conformance } from "@turnwise/testkit/vitest";
import { acp } from "../src/index.ts";

for (const agent of ["claude", "codex", "gemini", "made", "omp", "opencode"]) {
  const folder = new URL(`../../../test-fixtures/recordings/${agent}-acp`, import.meta.url);
  conformance((options) => acp({ command: "none", ...options }), folder);
}
