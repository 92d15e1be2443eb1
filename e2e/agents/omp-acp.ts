import { ompAcp, type PresetOptions } from "@turnwise/adapter-acp";
import type { AgentSetup } from "@turnwise/testkit";
import { OMP_MODEL, ompSide, ompTools, writeOmpHome } from "./omp.ts";

/** Oh My Pi in its ACP mode, on the scripted model. `config` replaces top-level keys of its `config.yml`. */
export function ompAcpSetup(options: PresetOptions = {}, config: object = {}): AgentSetup {
  return {
    name: "omp-acp",
    pinned: "omp",
    async prepare({ command, modelUrl, sandbox }) {
      await writeOmpHome(sandbox, modelUrl, config);
      return { adapter: ompAcp({ command, args: ["--model", OMP_MODEL], ...options }) };
    },
    tools: {
      ...ompTools,
      // OMP offers a server's tools as devices, which a write runs.
      mcp: (server, tool, input) => ompTools.write(`xd://mcp__${server}_${tool}`, JSON.stringify(input)),
    },
    side: ompSide,
  };
}

export const setup: AgentSetup = ompAcpSetup();
