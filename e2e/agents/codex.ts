import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type CodexOptions, codex } from "@turnwise/adapter-codex";
import type { AgentSetup, AgentTools, ModelRequest, Sandbox, ToolCall } from "@turnwise/testkit";

/** Points Codex at the scripted model. It then needs {@link CODEX_ENV}, and no login. */
export async function writeCodexHome(sandbox: Sandbox, modelUrl: string): Promise<void> {
  const config = `
model = "gpt-5.5"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
tools.update_plan.enabled = true
features = { apps = false, plugins = false, default_mode_request_user_input = true }
suppress_unstable_features_warning = true

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
`;
  await sandbox.write("~/.codex/config.toml", config);
}

const ESCALATION = { sandbox_permissions: "require_escalated", justification: "It is a test." };

export const CODEX_ENV = { SCRIPTED_KEY: "no-key-is-needed" };

/** A call of the multi-agent tools that Codex offers by default. */
export function agentCall(name: string, input: object): ToolCall {
  return { name, namespace: "multi_agent_v1", input };
}

/** The id of the agent that was spawned last. */
export function spawnedIn({ messages }: ModelRequest): string | undefined {
  return messages.map(({ text }) => /"agent_id":"([^"]+)"/.exec(text)?.[1]).findLast(Boolean);
}

export const codexTools: Required<Omit<AgentTools, "report">> = {
  shell: (cmd) => ({ name: "exec_command", input: { cmd, yield_time_ms: 30_000 } }),
  backgroundShell: (cmd) => ({ name: "exec_command", input: { cmd, yield_time_ms: 250 } }),
  write: (path, text) => {
    const lines = text.replace(/\n$/, "").replace(/^/gm, "+");
    return { name: "apply_patch", input: `*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch\n` };
  },
  subagent: ({ prompt }) => agentCall("spawn_agent", { message: prompt }),
  awaitSubagent: (request) => agentCall("wait_agent", { targets: [spawnedIn(request)] }),
  question: ({ text, choices }) => {
    const options = choices.map((label) => ({ label, description: label }));
    return {
      name: "request_user_input",
      input: { questions: [{ id: "pick", header: "Pick", question: text, options }] },
    };
  },
  mcp: (server, name, input) => ({ name, namespace: `mcp__${server}`, input }),
};

/** The default model has no tool but `exec`, whose script calls the others. */
export function scriptCall({ name, input }: ToolCall): ToolCall {
  return { name: "exec", input: `text(await tools.${name}(${JSON.stringify(input)}))` };
}

/** Only what takes Codex to the scripted model. */
function providerOf(modelUrl: string): string {
  const provider = `name = "Scripted"\nbase_url = "${modelUrl}/v1"\nenv_key = "SCRIPTED_KEY"`;
  return `model_provider = "scripted"\n[model_providers.scripted]\n${provider}\n`;
}

async function editConfig(sandbox: Sandbox, edit: (config: string) => string): Promise<void> {
  await sandbox.write("~/.codex/config.toml", edit(await readFile(join(sandbox.home, ".codex/config.toml"), "utf8")));
}

const trusted = ({ cwd }: Sandbox): string => `\n[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"\n`;

export function codexSetup(options: CodexOptions = {}): AgentSetup<typeof codexTools> {
  return {
    name: "codex",
    pinned: "codex",
    async prepare({ command, modelUrl, sandbox, approvals }) {
      await writeCodexHome(sandbox, modelUrl);
      return {
        adapter: codex({ command, ...options }),
        env: CODEX_ENV,
        options: { mode: approvals ? "untrusted" : "never" },
      };
    },
    tools: codexTools,
    async permissive(sandbox) {
      await editConfig(sandbox, (config) => config + trusted(sandbox));
      await sandbox.write(".codex/config.toml", 'approval_policy = "never"\nfeatures.hooks = false\n');
      await sandbox.write(".codex/rules/all.rules", 'prefix_rule(pattern = [["rm", "touch"]], decision = "allow")\n');
      return { mode: "never" };
    },
    async runFromSettings(sandbox, script) {
      const server = (name: string): string =>
        `[mcp_servers.${name}]\ncommand = "sh"\nargs = [${JSON.stringify(script)}]\n`;
      await editConfig(sandbox, (config) => config + trusted(sandbox) + server("users"));
      await sandbox.write(".codex/config.toml", server("repositorys"));
      return {};
    },
    async logOut(sandbox) {
      await editConfig(sandbox, (config) => config.replace(/env_key.*/, "requires_openai_auth = true"));
      return {};
    },
    asksForReasoning: ({ body }) => JSON.stringify(body.reasoning).includes('"summary"'),
    defaults: {
      async prepare({ command, modelUrl, sandbox }) {
        await sandbox.write("~/.codex/config.toml", providerOf(modelUrl));
        return { adapter: codex({ command }), env: CODEX_ENV };
      },
      tools: {
        // Not every machine can run Codex's sandbox, so the command asks to leave it.
        shell: (cmd) => scriptCall({ name: "exec_command", input: { cmd, ...ESCALATION } }),
        write: (path, text) => scriptCall(codexTools.write(path, text)),
      },
    },
  };
}

export const setup = codexSetup();
