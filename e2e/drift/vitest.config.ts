import { mergeConfig } from "vitest/config";
import live from "../vitest.config.ts";

/** The live tests, on the releases that `TURNWISE_RELEASES` names. */
export default mergeConfig(live, { test: { setupFiles: ["drift/setup.ts"] } });
