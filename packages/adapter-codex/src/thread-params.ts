/** The parameters with which a thread is started, resumed or forked. */
import { type McpServer, TurnwiseError } from "@turnwise/core";
import { type DecoderContext, fieldsOf, isRecord, listOf } from "@turnwise/core/adapter";
import { isPolicyHook, policyConfig } from "./hook.ts";
import { type CodexOptions, overrideOf } from "./options.ts";
import type { Params } from "./rpc.ts";
import type { Hook } from "./wire.ts";

type Session = Pick<DecoderContext, "cwd" | "options" | "policy" | "suppliedTools">;

/** What Codex said of its own settings, where the session had to ask. */
export interface Found {
  /** The result of `config/read`. */
  config?: Params;
  hooks?: readonly Hook[];
}

/** The app's tools run without an approval or a time limit, are there for the first turn, and need no search to find. */
const APP_SERVER = {
  default_tools_approval_mode: "approve",
  tool_timeout_sec: 7 * 24 * 3600,
  required: true,
  omit_tools_from: ["deferred"],
};

/** What `settings: "none"` puts in place of the user's values, unless the app gives its own. */
const PLAIN_SETTINGS = {
  approval_policy: "on-request",
  approvals_reviewer: "user",
  sandbox_mode: "workspace-write",
  "sandbox_workspace_write.writable_roots": [],
  "sandbox_workspace_write.network_access": false,
  "features.apps": false,
  "features.plugins": false,
  notify: [],
};

/** The tables that this file adds keys to. */
const SHARED_TABLES = new Set(["features", "hooks", "mcp_servers", "sandbox_workspace_write"]);

function serverOf(name: string, server: McpServer): Params {
  if (!/^[\w-]+$/.test(name)) {
    const message = `the MCP server name ${JSON.stringify(name)} may hold only letters, digits, "_" and "-" for Codex`;
    throw new TurnwiseError("invalid_argument", message);
  }
  if ("command" in server) return server;
  if (server.transport === "sse") {
    throw new TurnwiseError("unsupported", `the MCP server "${name}" uses SSE, and Codex takes only stdio and HTTP`);
  }
  return { url: server.url, http_headers: server.headers };
}

/** Codex applies overrides in no fixed order, so a whole table could replace a dotted key within it. */
function dotted(config: Params = {}): Params {
  const entries = Object.entries(config).flatMap(([key, value]): [string, unknown][] =>
    SHARED_TABLES.has(key) && isRecord(value)
      ? Object.entries(value).map(([name, each]) => [`${key}.${name}`, each])
      : [[key, value]],
  );
  return Object.fromEntries(entries);
}

/** Codex has no switch for the user's settings, so each is overridden. It reads none of an untrusted project's. */
function withoutSettings({ cwd, options }: Session, own: CodexOptions, read: Params = {}): Params {
  const config: Params = {};
  for (const [key, value] of Object.entries(PLAIN_SETTINGS)) config[key] = overrideOf(own, ...key.split(".")) ?? value;
  const projects = [cwd, ...Object.keys(fieldsOf(fieldsOf(read.config).projects))];
  config.projects = Object.fromEntries(projects.map((path) => [path, { trust_level: "untrusted" }]));
  const userLayers = listOf(read.layers)
    .map(fieldsOf)
    .filter(({ name }) => fieldsOf(name).type === "user");
  for (const name of userLayers.flatMap((layer) => Object.keys(fieldsOf(fieldsOf(layer.config).mcp_servers)))) {
    const replaced = options.mcpServers?.[name] ?? overrideOf(own, "mcp_servers", name);
    if (!replaced) config[`mcp_servers.${name}.enabled`] = false;
  }
  return config;
}

/** Trusts the policy's hook and no other, and turns off the user's and the repository's where they are left out. */
function hookStates({ options }: Session, hooks: readonly Hook[] = []): Params {
  const states: Params = {};
  for (const hook of hooks) {
    if (isPolicyHook(hook)) states[hook.key] = { enabled: true, trusted_hash: hook.currentHash };
    else if (options.settings === "none" && hook.source !== "sessionFlags") states[hook.key] = { enabled: false };
  }
  return states;
}

/** The parameters that `thread/start`, `thread/resume` and `thread/fork` share. Throws for what Codex can't take. */
export function threadParams(session: Session, own: CodexOptions, found: Found = {}): Params {
  const { cwd, options } = session;
  const config = dotted(own.config);
  const plain = options.settings === "none" ? withoutSettings(session, own, found.config) : undefined;
  Object.assign(config, plain, session.policy && policyConfig(own));
  if (own.effort !== undefined) config.model_reasoning_effort = own.effort;
  if (options.reasoning !== undefined) config.model_reasoning_summary ??= options.reasoning ? "auto" : "none";
  for (const [name, server] of Object.entries(options.mcpServers ?? {})) {
    const supplied = name === "app" && session.suppliedTools;
    config[`mcp_servers.${name}`] = { ...serverOf(name, server), ...(supplied && APP_SERVER) };
  }
  const states = hookStates(session, found.hooks);
  if (Object.keys(states).length > 0) config["hooks.state"] = { ...fieldsOf(config["hooks.state"]), ...states };
  return {
    cwd,
    model: options.model,
    approvalPolicy: options.mode === "plan" ? undefined : options.mode,
    sandbox: own.sandbox,
    developerInstructions: options.instructions,
    config: Object.keys(config).length > 0 ? config : undefined,
  };
}
