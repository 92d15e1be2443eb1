/** Makes Gemini CLI ask before every call, by an admin policy, which outranks its modes and all other settings. */
import { TurnwiseError } from "@turnwise/core";
import type { ConnectContext } from "@turnwise/core/adapter";
import type { AcpPolicySupport } from "../options.ts";

/** If an administrator keeps policies in one of these, Gemini ignores ours. */
const SYSTEM_POLICIES = [
  "/etc/gemini-cli/policies",
  "/Library/Application Support/GeminiCli/policies",
  "C:\\ProgramData\\gemini-cli\\policies",
];

/** A rule with no `argsPattern` lets commands that Gemini holds safe run unasked. Plan mode keeps its own limits. */
const RULES = String.raw`# Written by turnwise, for sessions that have a policy.
[[rule]]
toolName = "*"
argsPattern = "."
decision = "ask_user"
priority = 999
modes = ["default", "yolo"]

[[rule]]
toolName = "*"
decision = "ask_user"
priority = 998
modes = ["default", "yolo"]

[[rule]]
toolName = ["glob", "grep_search", "list_directory", "read_file", "google_web_search", "web_fetch", "ask_user", "activate_skill", "update_topic", "exit_plan_mode"]
decision = "ask_user"
priority = 999
modes = ["plan"]

[[rule]]
toolName = "*"
mcpName = "*"
toolAnnotations = { readOnlyHint = true }
decision = "ask_user"
priority = 999
modes = ["plan"]

[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '\x00"file_path":"[^"]*\.md"\x00'
decision = "ask_user"
priority = 999
modes = ["plan"]

[[rule]]
toolName = "*"
decision = "deny"
priority = 900
modes = ["plan"]
`;

export async function prepareGemini({ policy, host, env }: ConnectContext): Promise<{ args: string[] }> {
  if (!policy) return { args: [] };
  for (const folder of SYSTEM_POLICIES) {
    if ((await host.realpath(folder)) === undefined) continue;
    throw new TurnwiseError("unsupported", `Gemini CLI can't be given a policy on a machine that has ${folder}.`);
  }
  const home = env.GEMINI_CLI_HOME ?? env.HOME ?? env.USERPROFILE;
  // Gemini splits the flag's value at commas.
  if (!home || home.includes(","))
    throw new TurnwiseError("unsupported", "A policy for Gemini CLI needs a HOME with no comma.");
  const path = `${home}/.gemini/turnwise-policy.toml`;
  // Another session's agent may be reading the file, so it is left alone if it is right.
  const stored = (await host.realpath(path)) && new TextDecoder().decode(await host.read(path, 0, RULES.length + 1));
  if (stored !== RULES) await host.write(path, RULES);
  return { args: ["--admin-policy", path] };
}

/** A fetch's URLs can be cut short, a trusted server's tools are never asked for, and no subagent starts. */
export const GEMINI_POLICY: AcpPolicySupport = {
  kinds: ["command", "read", "write"],
  // In `autoEdit` an edit skips the policy engine.
  modes: ["default", "yolo", "plan"],
};
