import type {
  Budget,
  CallKind,
  Capability,
  ConfigOption,
  Failure,
  FileChange,
  OutputOf,
  Prompt,
  PromptOptions,
  Request,
  Schema,
  Session,
  SessionInfo,
  TypedTurn,
} from "@turnwise/core";
import type {
  Page as StoredPage,
  SessionSummary as StoredSummary,
  ListOptions as StoreListOptions,
} from "@turnwise/core/store";

/** What a list shows of a session or a recording. */
export interface SessionSummary extends Omit<StoredSummary, "owner"> {
  /** The server or process that runs it. */
  owner?: string;
  /** It is a recording. */
  readOnly: boolean;
  /** What this user may do with it. Absent on a server with a token alone, where one may do everything. */
  access?: "read" | "drive" | "own";
  /** In a live list: the approvals and questions that wait. */
  requests?: Request[];
}

/** Which sessions to list. */
export interface ListOptions
  extends Pick<StoreListOptions, "search" | "agent" | "status" | "metadata" | "limit" | "cursor"> {
  /** Also other users' sessions that the app grants to this one. */
  shared?: boolean;
}

/** Which sessions to keep a list of. `limit` is how many it starts with, and how many `loadMore` adds. */
export type LiveListOptions = Omit<ListOptions, "cursor">;

/** A live list at one moment. A summary keeps its identity until it changes. */
export interface ListView {
  /** The last updated first, after the recordings. */
  sessions: SessionSummary[];
  /** `loadMore` would add some. A live list holds up to 1,000. */
  hasMore: boolean;
  /** The server has answered, so an empty list is really empty. */
  loaded: boolean;
  connection: Connection;
}

/** A list that keeps itself up to date. Its functions need no `this`. */
export interface LiveList {
  /** The same object until it changes. */
  readonly current: ListView;
  /** Calls `listener` when `current` changes, and returns the way to stop. */
  subscribe(listener: () => void): () => void;
  loadMore(): void;
  detach(): void;
}

/** What an agent is and offers on the server, for this user. */
export interface AgentProbe {
  installed: boolean;
  version?: string;
  /** `loggedIn` is absent where the agent doesn't tell. */
  auth: Partial<NonNullable<SessionInfo["auth"]>>;
  models: NonNullable<ConfigOption["choices"]>;
  /** Only those that the operator allows. */
  modes: NonNullable<ConfigOption["choices"]>;
  /** What a session gets if it names none, by the operator or else the agent. */
  defaults: { model?: string; mode?: string };
  capabilities: Capability[];
  policyKinds: CallKind[];
  /** Why no session could be opened. The lists may then be empty. */
  error?: Failure;
}

/** What happened to one file on disk. */
export interface FileDiff extends FileChange {
  operation: NonNullable<FileChange["operation"]>;
  /** It has no `diff`. */
  binary?: boolean;
  /** Git's modes, for a link or an executable. */
  mode?: { from?: string; to?: string };
}

/** An undo that was done. */
export interface Undo {
  /** Pass it to `undo` to undo the undo, or to `diff`. */
  id: string;
  /** The files that it wrote or removed. */
  paths: string[];
  /** The files that no checkpoint holds, so that a change to one was not taken back. */
  skipped: string[];
}

export interface Page extends StoredPage {
  session: SessionSummary;
  /** The server has `POST /events`. */
  sharedStream?: boolean;
}

/** What a server's operator offers. */
export interface ServerConfig {
  /** `modes` is there when only those may be chosen. */
  agents: { name: string; label: string; capabilities: Capability[]; modes?: string[] }[];
  /** A session works in one of these or below. The first is the default. */
  directories: string[];
  /** Recordings can be uploaded. */
  recordings: boolean;
  limits: { bodyBytes: number; openSessions: number };
  /** Who is asking, on a server with users. */
  user?: string;
  /** Changes on disk are tracked, so sessions have `diff` and `undo`. */
  changes?: boolean;
}

/** What a client may choose when an agent starts. The rest is the operator's. */
export interface StartOptions {
  model?: string;
  mode?: string;
  /** Added to the operator's instructions. */
  instructions?: string;
  /** Asks the agent to show its reasoning. */
  reasoning?: boolean;
  /** Leaves out the user's and the repository's settings for the agent, if the operator allows that. */
  settings?: "none";
  /** A prompt is only text: `@path` reads no file, and `/name` runs no command. */
  literalPrompts?: true;
  /** Where the operator has a limit too, the lower one holds. */
  budget?: Budget;
}

/** The agent to go on with. */
export interface HandOverOptions extends StartOptions {
  agent: string;
}

/** How a session's events are arriving. */
export interface Connection {
  /** It stays `live` after the session has closed, so a resume shows. `detached` is final. */
  status: "connecting" | "live" | "reconnecting" | "detached";
  /** Why it is reconnecting, or why it gave up. */
  error?: Failure;
}

export function isSameConnection(a: Connection, b: Connection): boolean {
  return a.status === b.status && a.error?.message === b.error?.message;
}

/**
 * A session on a server. When a command resolves, `state` shows its effect. While the server can't be reached,
 * `prompt` and `idle` keep waiting; once detached, they reject.
 */
export interface RemoteSession extends Session {
  /** It is a recording, and every command but `close` rejects with `read_only`. */
  readonly readOnly: boolean;
  /** What this user could do with it when it was opened. */
  readonly access: NonNullable<SessionSummary["access"]>;
  /** The same object until it changes. */
  readonly connection: Connection;
  /** `state` starts with the session's last items, and there are more before them. */
  readonly hasEarlier: boolean;
  /** Adds the page before to `state`. Calls that overlap share one load. */
  loadEarlier(): Promise<void>;
  /** The size in bytes of an item's whole output, if `state` holds only its end. */
  omitted(itemId: string): number | undefined;
  /** Puts an item's whole output into `state`. */
  loadOutput(itemId: string): Promise<void>;
  /** Calls `listener` when `connection` changes, and after each load. Returns the way to stop. */
  watch(listener: () => void): () => void;
  /** A sleeping session is woken. `output` is checked on the server as JSON Schema, and then here by the schema itself. */
  prompt<Given extends Schema>(
    prompt: Prompt,
    options: PromptOptions & { output: Given },
  ): Promise<TypedTurn<OutputOf<Given>>>;
  prompt(prompt: Prompt, options?: PromptOptions): Promise<TypedTurn>;
  /** It works on a closed session too. */
  rename(title: string): Promise<void>;
  sleep(): Promise<void>;
  /** One root turn's changes on disk. With no id, the net change to every file that a turn touched. */
  diff(turnId?: string): Promise<FileDiff[]>;
  /** Gives the files back as they were before this turn. With `rewind`, the agent forgets it too. */
  undo(turnId: string, options?: { rewind?: boolean; force?: boolean }): Promise<Undo>;
  /** Goes on with another agent, in the same `state`. The session must be idle or closed. */
  handOver(options: HandOverOptions): Promise<void>;
  /** Starts a closed session's agent again. The same `state` carries on. */
  resume(options?: StartOptions): Promise<void>;
  /** Stops following the session, whose agent runs on. `close` ends the agent, and `await using` does both. */
  detach(): void;
}
