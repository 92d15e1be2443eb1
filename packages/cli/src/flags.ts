/** The parsed flags of the subcommands. program.ts declares them. */
import type { CallKind } from "@turnwise/core";

export interface OutputFlags {
  json?: boolean;
  events?: boolean;
  /** These two are only for `run` and `resume`. */
  print?: boolean;
  schema?: string;
}

export interface StoreFlags {
  /** A path or a URL. `false` is `--no-store`, and `true` the default place. */
  store?: string | boolean;
}

export interface AgentFlags {
  agent?: string;
  adapter?: string;
  command?: string;
  /** What came after `--`. */
  rest: string[];
}

export interface DriveFlags extends OutputFlags {
  approve?: "ask" | "allow" | "deny";
  image?: string[];
  stdin?: boolean;
  wait?: boolean;
}

export interface HostFlags {
  ssh?: string;
  container?: string;
  sandbox?: boolean;
  /** Only for `resume`. */
  local?: boolean;
  engine?: string;
  hostArg?: string[];
  passEnv?: string[];
  writable?: string[];
  hide?: string[];
  allowHost?: string[];
}

export interface SessionFlags extends AgentFlags, DriveFlags, HostFlags, StoreFlags {
  cwd?: string;
  model?: string;
  mode?: string;
  instructions?: string;
  mcpConfig?: string;
  record?: string;
  track?: boolean;
  settings?: "none" | "all";
  reasoning?: boolean;
  literal?: boolean;
  policy?: string;
  policyKinds?: CallKind[];
  /** In milliseconds. */
  timeout?: number;
  maxTokens?: number;
  maxUsd?: number;
  maxCalls?: number;
  prices?: string;
}

export interface WebFlags {
  port?: number;
  open: boolean;
}
