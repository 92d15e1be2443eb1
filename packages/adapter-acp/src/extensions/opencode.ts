/** OpenCode, whose `usage_update` has the session's cost. */
import type { AcpExtension } from "./extension.ts";
import { agentName } from "./helpers.ts";

export const opencode: AcpExtension = (client) => ({
  results: {
    initialize(result) {
      if (agentName(result) === "OpenCode") client.declare({ cost: true });
      return undefined;
    },
  },
});
