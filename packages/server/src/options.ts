import { isAbsolute, resolve } from "node:path";
import { type Adapter, type RecordingHeader, TurnwiseError } from "@turnwise/core";
import type { SessionOptions } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";

/** An agent that requests may start. */
export interface ServerAgent {
  adapter: Adapter;
  /** What a page calls it. The default is its name. */
  label?: string;
  /** The options of each of its sessions. A request can replace `model` and `mode`, and add to `instructions`. */
  options?: Omit<SessionOptions, "cwd" | "id" | "store" | "reopen" | "resume" | "fork" | "record" | "signal">;
  /** The only modes that a request may choose, at the start or later. Without it, any that the agent accepts. */
  modes?: string[];
}

/** What one server takes on. */
export interface ServerLimits {
  /** A request's body. The default is 16 MiB. */
  bodyBytes: number;
  /** Agents that run at once. The default is 64. */
  openSessions: number;
  /** Event streams at once. The default is 4,096. */
  streams: number;
  /** How far a stream's reader may fall behind before it is dropped. The default is 1 MiB. */
  lagBytes: number;
  /** Recordings held in memory. The default is 16. */
  recordings: number;
}

/** The options of {@link createServer}. */
export interface ServerOptions {
  /** Every request must carry it as `Authorization: Bearer TOKEN`. Whoever has it can run code through the agents. */
  token: string;
  /** Close it after the server. Where servers share a database, open it with this server's URL as `owner`. */
  store: Store;
  /** The agents, by the name that requests and stored sessions know them by. */
  agents: Record<string, ServerAgent>;
  /** A session works in one of these or below, once links are resolved. The first is the default. */
  directories: string[];
  /** Picks the adapter that reads a recording. Without it, the server takes no recordings. */
  adapterForRecording?: (header: RecordingHeader) => Adapter | undefined | Promise<Adapter | undefined>;
  /** The names that this server is reached by, besides loopback's. One without a port matches every port. */
  hosts?: string[];
  /** The origins of pages that may call this server, besides its own. */
  origins?: string[];
  /** What comes before `/api` in a request's path, such as `/agents`. */
  basePath?: string;
  limits?: Partial<ServerLimits>;
  /** Gets failures that no request is told the cause of. The default is `console.error`. */
  onError?: (error: unknown) => void;
}

const DEFAULT_LIMITS: ServerLimits = {
  bodyBytes: 16 * 1024 * 1024,
  openSessions: 64,
  streams: 4096,
  lagBytes: 1024 * 1024,
  recordings: 16,
};

export type Settings = ReturnType<typeof settingsOf>;

/** The options, checked and with their defaults. */
export function settingsOf(options: ServerOptions) {
  if (typeof options.token !== "string" || !/^[!-~]+$/.test(options.token)) {
    throw invalid("`token` must be one or more visible ASCII characters, with no space.");
  }
  if (!options.store) throw invalid("`store` is required. A SQLite store at `:memory:` keeps nothing.");
  if (!options.agents || !Object.values(options.agents).every((agent) => agent?.adapter)) {
    throw invalid("`agents` must map each name to `{ adapter }`.");
  }
  if (!Array.isArray(options.directories)) throw invalid("`directories` must be a list of paths.");
  const basePath = options.basePath ?? "";
  if (!/^(\/[\w.~-]+)*$/.test(basePath)) throw invalid("`basePath` must be a plain path, such as /agents.");

  const limits = { ...DEFAULT_LIMITS };
  for (const name of Object.keys(limits) as (keyof ServerLimits)[]) {
    limits[name] = options.limits?.[name] ?? limits[name];
    if (!Number.isInteger(limits[name]) || limits[name] < 0)
      throw invalid(`\`limits.${name}\` must be a whole number.`);
  }
  return {
    ...options,
    basePath,
    limits,
    agents: new Map(Object.entries(options.agents)),
    directories: options.directories.map((path) => (isAbsolute(path) ? path : resolve(path))),
    hosts: (options.hosts ?? []).map((host) => host.toLowerCase()),
    origins: (options.origins ?? []).map(originOf),
    onError: options.onError ?? console.error,
  };
}

function originOf(url: string): string {
  if (!URL.canParse(url) || new URL(url).host === "") {
    throw invalid(`${JSON.stringify(url)} in \`origins\` is not an origin, such as https://app.example.com.`);
  }
  const { protocol, host } = new URL(url);
  return `${protocol}//${host}`;
}

function invalid(message: string): TurnwiseError {
  return new TurnwiseError("invalid_argument", message);
}
