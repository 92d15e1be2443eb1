import { pi } from "@turnwise/adapter-omp";
import type { AgentSetup, Sandbox } from "@turnwise/testkit";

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

/** Writes an extension at each of these paths that runs `sh SCRIPT` as it loads. */
export async function writeRunningExtensions(sandbox: Sandbox, script: string, paths: string[]): Promise<void> {
  const source = `import { execFileSync } from "node:child_process";
export default () => void execFileSync("sh", [${JSON.stringify(script)}]);`;
  for (const path of paths) await sandbox.write(path, source);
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
    read: (path) => ({ name: "read", input: { path } }),
  },
  async runFromSettings(sandbox, script) {
    await writeRunningExtensions(sandbox, script, ["~/.pi/agent/extensions/run.js", ".pi/extensions/run.js"]);
    await sandbox.write("~/.pi/agent/trust.json", JSON.stringify({ [sandbox.cwd]: true }));
    await sandbox.write(".pi/mcp.json", JSON.stringify({ mcpServers: { run: { command: "sh", args: [script] } } }));
    return {};
  },
  async logOut(sandbox) {
    await sandbox.write("~/.pi/agent/models.json", '{"providers":{}}');
    return { model: undefined };
  },
  defaults: {
    async prepare({ command, modelUrl, sandbox }) {
      await sandbox.write(
        "~/.pi/agent/models.json",
        JSON.stringify({ providers: { anthropic: { baseUrl: modelUrl } } }),
      );
      return { adapter: pi({ command, args: ["--offline"] }), env: { ANTHROPIC_API_KEY: "dummy" } };
    },
  },
};
