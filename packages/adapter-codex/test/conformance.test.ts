import { conformance } from "@turnwise/testkit/vitest";
import { codex } from "../src/index.ts";

conformance(codex, new URL("../../../test-fixtures/recordings/codex", import.meta.url));
