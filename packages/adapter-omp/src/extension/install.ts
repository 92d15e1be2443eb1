import { TurnwiseError } from "@turnwise/core";
import type { ConnectContext } from "@turnwise/core/adapter";
import type { Dialect } from "../wire.ts";
import { APP_PREFIX, type ExtensionConfig } from "./protocol.ts";
import { extensionSource } from "./source.ts";

/** The extension's file on the agent's machine. */
interface Extension {
  path: string;
  /** Call it once the agent has ended. Never rejects. */
  remove(): Promise<void>;
}

/** The names of both agents' own tools. */
const BUILT_IN = new Set(
  `apply_patch ask ast_edit ast_grep bash checkpoint codemode context_notes debug edit eval find generate_image github
  glob goal grep hub learn ls lsp manage_skill memory_edit new_context powershell read recall reflect retain rewind
  search security_scan task think todo tool_search tts wait web_search write yield`.split(/\s+/),
);

/** Whether the session asks for something that the agent can't do without the extension. */
export function needsExtension(
  dialect: Dialect,
  { tools = [], policy, handOver, options }: Pick<ConnectContext, "tools" | "policy" | "handOver" | "options">,
): boolean {
  const forOmp = options.settings === "none" || options.literalPrompts === true;
  return tools.length > 0 || policy === true || handOver === true || (dialect === "omp" && forOmp);
}

/**
 * Writes the extension, if the session has a use for it. OMP always has one, and goes on without a file that it can't
 * see, as when `command` runs it on another machine. pi would exit.
 */
export async function installExtension(dialect: Dialect, context: ConnectContext): Promise<Extension | undefined> {
  if (needsExtension(dialect, context)) return write(dialect, context);
  return dialect === "omp" ? write(dialect, context).catch(() => undefined) : undefined;
}

/** It goes in the agent's own folder, which only its user can change, and which any sandbox lets the agent see. */
async function write(dialect: Dialect, context: ConnectContext): Promise<Extension> {
  const { host, env, options, tools = [] } = context;
  const home = env.HOME ?? env.USERPROFILE ?? host.env.HOME ?? host.env.USERPROFILE;
  if (!home) throw new TurnwiseError("invalid_argument", `${dialect} needs HOME in its environment for this session`);
  // OMP's settings can turn an extension off by its name, so the name is new each time.
  const name = `turnwise-${crypto.randomUUID()}`;
  const config: ExtensionConfig = {
    omp: dialect === "omp",
    folder: `${home}/.${dialect}/${name}`,
    key: crypto.randomUUID(),
    tools: tools.map((tool) => (isTaken(tool.name) ? { ...tool, name: APP_PREFIX + tool.name } : tool)),
    policy: context.policy === true,
    noSettings: options.settings === "none",
    literalPrompts: options.literalPrompts === true,
  };
  const path = `${config.folder}/${name}.js`;
  await host.write(path, extensionSource(config));
  return { path, remove: () => removeFolder(config.folder, context).catch(() => {}) };
}

function isTaken(name: string): boolean {
  return BUILT_IN.has(name.toLowerCase()) || name.startsWith("mcp__") || name.startsWith(APP_PREFIX);
}

/** The extension removes itself, unless the agent was killed or never started. */
async function removeFolder(folder: string, { host }: ConnectContext): Promise<void> {
  const path = await host.realpath(folder);
  if (path === undefined) return;
  const program = path.startsWith("/")
    ? { command: "rm", args: ["-rf", folder] }
    : { command: "cmd", args: ["/d", "/c", "rmdir", "/s", "/q", folder.replaceAll("/", "\\")] };
  const removal = await host.spawn({ ...program, cwd: `${folder}/..`, env: host.env });
  await removal.close(5000);
}
