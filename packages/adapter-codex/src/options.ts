import type { Capability } from "@turnwise/core";
import { fieldsOf } from "@turnwise/core/adapter";

/** Options of {@link codex}. What is left out comes from Codex's own `config.toml`. */
export interface CodexOptions {
  /** The program to start. The default is `codex`, from the PATH. */
  command?: string;
  /** More arguments, which follow `app-server`. */
  args?: string[];
  /** What commands may touch without asking. */
  sandbox?: "read-only" | "workspace-write" | "danger-full-access";
  /** How hard the model reasons, such as `low` or `high`. */
  effort?: string;
  /** Overrides of `config.toml` for this session. A key may be a dotted path, such as `features.multi_agent_v2`. */
  config?: Record<string, unknown>;
}

export const CAPABILITIES: readonly Capability[] = [
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  "settings",
  "reasoning",
  "literalPrompts",
  "tools",
  "images",
  "steer",
  "interrupt",
  "denyMessage",
  "setOption",
  "stop",
  "compact",
  "rewind",
  "listSessions",
  "approvals",
  "questions",
  "subagents",
  "usage",
];

/** One of the app's overrides, whether it is written as a dotted path or as nested objects. */
export function overrideOf({ config = {} }: CodexOptions, ...path: string[]): unknown {
  for (let length = path.length; length > 0; length--) {
    const start = config[path.slice(0, length).join(".")];
    const value = path.slice(length).reduce((table, key) => fieldsOf(table)[key], start);
    if (value !== undefined) return value;
  }
  return undefined;
}
