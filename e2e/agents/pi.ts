import { pi } from "@turnwise/adapter-omp";
import type { AgentSetup } from "@turnwise/testkit";

/** The models file that pi and OMP both read. It offers `mock/scripted` and `mock/second`. */
export function modelsFile(modelUrl: string): string {
  const model = (id: string): object => ({
    id,
    name: id,
    reasoning: true,
    input: ["text", "image"],
    contextWindow: 200_000,
    maxTokens: 8000,
    cost: { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 },
  });
  const mock = { baseUrl: `${modelUrl}/v1`, api: "openai-completions", apiKey: "dummy" };
  return JSON.stringify({ providers: { mock: { ...mock, models: [model("scripted"), model("second")] } } });
}

export const setup: AgentSetup = {
  name: "pi",
  pinned: "pi",
  async prepare({ command, modelUrl, sandbox }) {
    await sandbox.write("~/.pi/agent/models.json", modelsFile(modelUrl));
    const settings = { retry: { maxRetries: 2, baseDelayMs: 50 }, compaction: { keepRecentTokens: 1 } };
    await sandbox.write("~/.pi/agent/settings.json", JSON.stringify(settings));
    return { adapter: pi({ command, args: ["--offline"] }), options: { model: "mock/scripted" } };
  },
  tools: {
    shell: (command) => ({ name: "bash", input: { command } }),
    write: (path, content) => ({ name: "write", input: { path, content } }),
  },
};
