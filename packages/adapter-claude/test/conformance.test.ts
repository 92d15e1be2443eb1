import { conformance } from "@turnwise/testkit/vitest";
import { claude } from "../src/index.ts";

conformance(claude(), new URL("../../../test-fixtures/recordings/claude", import.meta.url));
