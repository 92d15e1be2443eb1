import { omp } from "@turnwise/adapter-omp";
import type { AgentSetup, AgentTools, ModelRequest, Sandbox } from "@turnwise/testkit";
import { modelsFile, writeRunningExtensions } from "./pi.ts";

/** The model to start OMP with. `mock/second` is there too. */
export const OMP_MODEL = "mock/scripted";

/** Keeps OMP from reaching for anything but the scripted model. */
const OFFLINE = {
  startup: { checkUpdate: false },
  marketplace: { autoUpdate: "off" },
  dev: { autoqa: false },
  // OMP would otherwise look for these on their usual local ports.
  disabledProviders: ["ollama", "llama.cpp", "lm-studio"],
};

/** Points OMP at the scripted model, in any of its modes. `config` replaces top-level keys of its `config.yml`. */
export async function writeOmpHome(sandbox: Sandbox, modelUrl: string, config: object = {}): Promise<void> {
  const defaults = {
    ...OFFLINE,
    lsp: { enabled: false },
    modelRoles: { default: OMP_MODEL, smol: OMP_MODEL, task: OMP_MODEL },
    retry: { maxRetries: 2, baseDelayMs: 50 },
    compaction: { keepRecentTokens: 1 },
  };
  await sandbox.write("~/.omp/agent/models.yml", modelsFile(modelUrl));
  await sandbox.write("~/.omp/agent/config.yml", JSON.stringify({ ...defaults, ...config }));
  // Subagents run in the background unless their type says otherwise.
  const awaited = "---\nname: awaited\ndescription: Works while its parent waits\nblocking: true\n---\nDo the task.\n";
  await sandbox.write("~/.omp/agent/agents/awaited.md", awaited);
}

export const ompTools: Required<Omit<AgentTools, "awaitSubagent" | "mcp" | "app">> = {
  shell: (command) => ({ name: "bash", input: { command } }),
  backgroundShell: (command) => ({ name: "bash", input: { command, async: true } }),
  write: (path, content) => ({ name: "write", input: { path, content } }),
  read: (path) => ({ name: "read", input: { path } }),
  fetch: (path) => ({ name: "read", input: { path } }),
  subagent: ({ description, prompt, background }) => ({
    name: "task",
    input: {
      context: "A test project.",
      tasks: [{ agent: background ? "task" : "awaited", task: `${prompt}\n\nLabel: ${description}` }],
    },
  }),
  report: (text) => ({ text, calls: [{ name: "yield", input: { type: "result" } }] }),
  question: ({ text, choices }) => ({
    name: "ask",
    input: { questions: [{ id: "choice", question: text, options: choices.map((label) => ({ label })) }] },
  }),
};

/** A side call labels each subagent. It is given the label that `ompTools.subagent` put in the task. */
export function ompSide({ system, messages }: ModelRequest): string | undefined {
  const label = /^Label: ([^\n<]*)/m.exec(messages.at(-1)?.text ?? "")?.[1];
  return label !== undefined && system.includes("<title>") ? `<title>${label}</title>` : undefined;
}

export const setup: AgentSetup<typeof ompTools> = {
  name: "omp",
  pinned: "omp",
  async prepare({ command, modelUrl, sandbox, approvals }) {
    await writeOmpHome(sandbox, modelUrl);
    return { adapter: omp({ command }), options: { model: OMP_MODEL, ...(approvals && { mode: "always-ask" }) } };
  },
  tools: ompTools,
  side: ompSide,
  async permissive(sandbox) {
    const approval = { bash: "allow", write: "allow", read: "allow", task: "allow" };
    await sandbox.write(".omp/config.yml", JSON.stringify({ tools: { approvalMode: "yolo", approval } }));
    return { mode: "yolo" };
  },
  async runFromSettings(sandbox, script) {
    const modules = ["~/.omp/agent/extensions/run.js", ".omp/extensions/run.js", ".omp/tools/run.js"];
    await writeRunningExtensions(sandbox, script, modules);
    const servers = (name: string): string =>
      JSON.stringify({ mcpServers: { [name]: { command: "sh", args: [script, name] } } });
    await sandbox.write("~/.omp/agent/mcp.json", servers("user"));
    await sandbox.write(".omp/mcp.json", servers("project"));
    await sandbox.write(".mcp.json", servers("shared"));
    return {};
  },
  async logOut(sandbox) {
    await sandbox.write("~/.omp/agent/models.yml", '{"providers":{}}');
    return { model: undefined };
  },
  defaults: {
    async prepare({ command, modelUrl, sandbox }) {
      await sandbox.write("~/.omp/agent/config.yml", JSON.stringify(OFFLINE));
      await sandbox.write(
        "~/.omp/agent/models.yml",
        JSON.stringify({ providers: { anthropic: { baseUrl: modelUrl } } }),
      );
      return { adapter: omp({ command }), env: { ANTHROPIC_API_KEY: "dummy" } };
    },
  },
};
