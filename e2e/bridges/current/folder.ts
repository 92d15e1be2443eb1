import { resolve } from "node:path";

/** Where this folder's package.json is installed: beside the pinned agents, out of the workspace's reach. */
export const CURRENT_MAJORS = resolve(
  process.env.TURNWISE_AGENTS_DIR || resolve(import.meta.dirname, "../../../.agents"),
  "current-majors",
);
