import { conformance } from "@turnwise/testkit/vitest";
import { omp, pi } from "../src/index.ts";

conformance(omp, new URL("../../../test-fixtures/recordings/omp", import.meta.url));
conformance(pi, new URL("../../../test-fixtures/recordings/pi", import.meta.url));
