/** The parsed flags of the subcommands. program.ts declares them. */

export interface OutputFlags {
  json?: boolean;
  events?: boolean;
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
  wait?: boolean;
}

export interface SessionFlags extends AgentFlags, DriveFlags, StoreFlags {
  cwd?: string;
  model?: string;
  mode?: string;
  instructions?: string;
  mcpConfig?: string;
  record?: string;
}

export interface WebFlags {
  port?: number;
  open: boolean;
}
