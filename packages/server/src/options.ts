import { type Adapter, type RecordingHeader, type Session, TurnwiseError } from "@turnwise/core";
import type { SessionOptions } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";
import type { Grant, User } from "./access.ts";
import type { SessionKeeper } from "./run/keeper.ts";
import type { Workspace } from "./run/workspace.ts";

/** The session options that are the operator's to set. */
export type ServerAgentOptions = Omit<
  SessionOptions,
  "cwd" | "id" | "store" | "reopen" | "resume" | "fork" | "handOver" | "user" | "record" | "signal"
>;

/** Whose session is opening. */
export interface SessionContext {
  /** What `authenticate` gave, or only its `id` when someone else asks. With a token alone, the `id` is empty. */
  user: User;
  /** The session's labels. A client can set them, so check any that you act on. */
  metadata: Record<string, string>;
}

/** An agent that requests may start. */
export interface ServerAgent {
  adapter: Adapter;
  /** What a page calls it. The default is its name. */
  label?: string;
  /** The options of each of its sessions. A request can replace `model` and `mode`, and add to `instructions`. */
  options?: ServerAgentOptions | ((context: SessionContext) => ServerAgentOptions | Promise<ServerAgentOptions>);
  /** The only modes that a request may choose, at the start or later. Without it, any that the agent accepts. */
  modes?: string[];
  /** `options` give each user a home folder of their own, so all that the agent has kept there may be listed to them. */
  homePerUser?: boolean;
}

/** With a keeper, which has the adapters, an agent needs none here. */
export type KeptAgent = Omit<ServerAgent, "adapter"> & { adapter?: Adapter };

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
  /** Recordings held in memory, for each user. The default is 16. */
  recordings: number;
  /** One user's agents that run at once. The default is `openSessions`. */
  openSessionsPerUser?: number | ((user: User) => number | Promise<number>);
  /** One user's event streams at once. The default is 256. */
  streamsPerUser?: number;
  /** An agent that has been idle for this long is ended, and started again by the next prompt. The default is never. */
  idleMs?: number;
  /** A user's stream ends after this long, so that the client's next one is checked afresh. The default is 5 minutes. */
  reauthenticateMs?: number;
}

/** The options of {@link createServer}. */
export interface ServerOptions<Person extends User = User, Agent extends KeptAgent = ServerAgent> {
  /** Every request must carry it as `Authorization: Bearer TOKEN`. Whoever has it can run code through the agents. */
  token?: string;
  /** Says who is asking, in place of `token`, or gives `undefined` for a 401. It must not read the body. */
  authenticate?: (request: Request) => Person | undefined | null | Promise<Person | undefined | null>;
  /** Says what a user may do with a session that is not theirs. Without it, nothing. */
  access?: Grant<Person>;
  /** Close it after the server. Where servers share a database, open it with this server's URL as `owner`. */
  store: Store;
  /** The agents, by the name that requests and stored sessions know them by. */
  agents: Record<string, Agent>;
  /** A session works in one of these or below, once links are resolved. The first is the default. */
  directories: string[] | ((user: User) => string[] | Promise<string[]>);
  /** Gets each session that opens or wakes here, before any command. If it throws, the session is closed. */
  onSession?: (session: Session, context: SessionContext) => unknown;
  /** Runs the sessions in processes that outlive the server, such as `createKeeper()` of `@turnwise/keeper`. */
  keeper?: SessionKeeper;
  /** The module `@turnwise/workspace`. With it, each session's changes on disk are tracked, and can be undone. */
  workspace?: Workspace;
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

const DEFAULT_LIMITS = {
  bodyBytes: 16 * 1024 * 1024,
  openSessions: 64,
  streams: 4096,
  lagBytes: 1024 * 1024,
  recordings: 16,
  streamsPerUser: 256,
  idleMs: 0,
  reauthenticateMs: 300_000,
};
const MAX_TIMER_MS = 2 ** 31 - 1;

export type Settings = ReturnType<typeof settingsOf>;

/** The options, checked and with their defaults. */
export function settingsOf(options: ServerOptions<User, KeptAgent>) {
  const { token, authenticate, directories, keeper, agents, basePath = "" } = options;
  for (const name of ["authenticate", "access", "onSession"] as const) {
    if (options[name] !== undefined && typeof options[name] !== "function")
      throw invalid(`\`${name}\` must be a function.`);
  }
  if (!authenticate && (typeof token !== "string" || !/^[!-~]+$/.test(token))) {
    throw invalid("`token` must be one or more visible ASCII characters, with no space. Or pass `authenticate`.");
  }
  if (!options.store) throw invalid("`store` is required. A SQLite store at `:memory:` keeps nothing.");
  if (!agents || !Object.values(agents).every((agent) => agent && (agent.adapter || keeper))) {
    throw invalid("`agents` must map each name to `{ adapter }`.");
  }
  if (!Array.isArray(directories) && typeof directories !== "function") {
    throw invalid("`directories` must be a list of paths, or a function that gives a user's.");
  }
  if (!/^(\/[\w.~-]+)*$/.test(basePath)) throw invalid("`basePath` must be a plain path, such as /agents.");
  return {
    ...options,
    basePath,
    limits: limitsOf(options.limits),
    agents: new Map(Object.entries(agents)),
    hosts: (options.hosts ?? []).map((host) => host.toLowerCase()),
    origins: (options.origins ?? []).map(originOf),
    onError: options.onError ?? console.error,
  };
}

function limitsOf(given: Partial<ServerLimits> = {}): Required<ServerLimits> {
  const whole = (name: string, value: number): number => {
    if (!Number.isInteger(value) || value < 0) throw invalid(`\`limits.${name}\` must be a whole number.`);
    if (name.endsWith("Ms") && value > MAX_TIMER_MS) throw invalid(`\`limits.${name}\` must be under 24 days.`);
    return value;
  };
  const limits = { ...DEFAULT_LIMITS };
  for (const name of Object.keys(limits) as (keyof typeof limits)[])
    limits[name] = whole(name, given[name] ?? limits[name]);
  const { openSessionsPerUser: perUser = limits.openSessions } = given;
  return {
    ...limits,
    openSessionsPerUser: typeof perUser === "function" ? perUser : whole("openSessionsPerUser", perUser),
  };
}

/** How many agents this user may run at once. */
export async function openSessionsOf({ limits }: Settings, user: User | undefined): Promise<number> {
  const { openSessions, openSessionsPerUser: perUser } = limits;
  if (!user) return openSessions;
  return Math.min(openSessions, (typeof perUser === "function" ? await perUser(user) : perUser) || 0);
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
