import type { Failure } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { Item, PromptPart } from "../model/item.ts";
import type { Snapshot, Totals } from "../model/session.ts";
import type { StoreDriver } from "./driver.ts";

/** The process that runs a session. */
export interface Owner {
  /** The `owner` option of its store, such as a server's URL. The default is `<hostname>:<pid>`. */
  name: string;
  since: number;
}

/** What a list shows of a session. */
export interface SessionSummary {
  id: string;
  /** Differs between two sessions that had the same id, so a `seq` kept from the first can be told from the second's. */
  logId: string;
  agent: string;
  agentSessionId?: string;
  cwd: string;
  title?: string;
  /** The start of the first prompt. */
  preview?: string;
  status: Snapshot["status"];
  idle: boolean;
  /** Why it closed. The code is `owner_lost` when its process died. */
  error?: Failure;
  /** Absent when no process runs it. */
  owner?: Owner;
  /** The agent gave a token to resume it with. */
  resumable: boolean;
  createdAt: number;
  /** When the agent or the app last did something. */
  updatedAt: number;
  /** The last event. */
  seq: number;
  /** The turns of the root thread. */
  turns: number;
  /** The items of all threads. */
  items: number;
  pendingRequests: number;
  /** The size of the log, as UTF-8 JSON. */
  bytes: number;
  /** The session that this one is a fork of. */
  forkedFrom?: string;
  /** The transcript that it was last imported from. */
  importedFrom?: string;
  /** What it has spent. */
  totals?: Totals;
  /** It was closed only to free its agent's process. */
  asleep?: boolean;
  /** Whom it belongs to, in the app's own terms. */
  user?: string;
  /** The app's own labels. */
  metadata?: Record<string, string>;
  /** In the result of a search: a line of plain text around one of the words. */
  snippet?: string;
}

/** Which sessions to list. */
export interface ListOptions {
  /**
   * Words that must all occur in the id, title, folder, agent's name, prompts or replies. Case is ignored, and nothing
   * is a pattern.
   */
  search?: string;
  agent?: string;
  agentSessionId?: string;
  cwd?: string;
  status?: Snapshot["status"];
  /** Only this user's sessions. */
  user?: string;
  /** Only the sessions that have all of these pairs, of which there may be 32. */
  metadata?: Record<string, string>;
  /** From 1 to 1,000. The default is 50. */
  limit?: number;
  /** The `next` of the list before. */
  cursor?: string;
}

/** Sessions, the last updated first. */
export interface SessionList {
  sessions: SessionSummary[];
  /** Absent at the end. */
  next?: string;
}

/** Which items to read. */
export interface PageOptions {
  /** How many items, from 1 to 1,000. The default is 100. */
  limit?: number;
  /** The `earlier` of the page that follows this one. The default is the end of the session. */
  before?: string;
}

/** A stretch of a session's items, across its threads, in the order they began. */
export interface Page {
  /**
   * The items with their turns and threads, the subagent items that own those threads, all that runs, the pending
   * requests and the queue, exactly as of `snapshot.seq`. `new SessionState({ snapshot })` can go on from there.
   */
  snapshot: Snapshot;
  /** The ended items whose `output` and `stderr` hold only their last part, with the size of the whole in UTF-8. */
  abridged: { itemId: string; bytes: number }[];
  /** To merge pages, sort threads, a thread's turns and a turn's items by these strings, with `<`. They never change. */
  positions: Record<"threads" | "turns" | "items", [id: string, position: string][]>;
  /** Pass it as `before`. Absent at the start of the session. */
  earlier?: string;
}

/** Which events to read. */
export interface EventsOptions {
  /** The last `seq` that the caller has. The default is 0. One that the log has not reached is an `invalid_argument`. */
  after?: number;
  /** Ends the iteration quietly. */
  signal?: AbortSignal;
}

/** Which events to follow. */
export interface FollowOptions extends EventsOptions {
  /** When the session has closed, wait for it to be resumed. Only `signal`, its deletion or `close()` ends this. */
  forever?: boolean;
}

/** What became of a prompt. With neither `turnId` nor `error`, it is still in the queue. */
export interface StoredPrompt {
  id: string;
  parts: PromptPart[];
  turnId?: string;
  error?: Failure;
  /** It is among the session's unsent prompts, so it may be sent again under the same id. */
  unsent?: boolean;
}

/** What can be changed in a session with no agent. */
export interface SessionChanges {
  title?: string;
  /** The id of an unsent prompt to drop. */
  withdraw?: string;
  /** Makes a sleeping session an ordinary closed one. */
  asleep?: false;
}

/**
 * Sessions that outlive their process. Pass one to `openSession` to write to it.
 *
 * Every read first closes a session whose owner has died, so nothing is ever shown as running that is not. A session
 * that doesn't exist is `not_found`, and a failure of the database is `store_error`.
 */
export interface Store extends AsyncDisposable {
  /** The name under which this process owns the sessions that it runs. */
  readonly owner: string;
  /** The database underneath. Apps don't call it. */
  readonly driver: StoreDriver;
  list(options?: ListOptions): Promise<SessionList>;
  /** `undefined` if there is no such session. */
  get(id: string): Promise<SessionSummary | undefined>;
  /** The whole session, with all output. */
  snapshot(id: string): Promise<Snapshot>;
  /** The last items. The cost follows the size of the page, not of the session. */
  page(id: string, options?: PageOptions): Promise<Page>;
  /** One item with its whole output, as of the event `seq`. */
  item(id: string, itemId: string): Promise<{ item: Item; seq: number }>;
  /** `undefined` if no prompt of this id was ever queued. It tells whether a retry after a crash would repeat one. */
  prompt(id: string, promptId: string): Promise<StoredPrompt | undefined>;
  /** The events stored so far, read as they are consumed. */
  events(id: string, options?: EventsOptions): AsyncIterable<SessionEvent>;
  /** Like `events`, and then each new one from whichever process runs the session, until none does. */
  follow(id: string, options?: FollowOptions): AsyncIterable<SessionEvent>;
  /** Removes a session for good. One that is running is a `conflict`. */
  delete(id: string): Promise<void>;
  /** Changes a closed session. One that is running is a `conflict`. */
  update?(id: string, changes: SessionChanges): Promise<SessionSummary>;
  /**
   * Calls `listener` soon after any process has added, changed or deleted a session, and returns the way to stop. A call
   * is a hint to `get` the session again: one may stand for many changes, or for none. With no id, list them again.
   */
  watch?(listener: (id?: string) => void): () => void;
  /**
   * Has `delete` call and await `listener` once a session is gone, to free what is kept for it elsewhere. To find what
   * another process deleted, keep the `id` and `logId`: the session is gone when `get(id)` has another `logId`, or none.
   */
  onDelete?(listener: (session: SessionSummary) => unknown): () => void;
  /** Close the sessions first: one that still runs fails with `store_error`. Safe to call twice. */
  close(): Promise<void>;
}

/** What every store can be opened with. */
export interface StoreOptions {
  /** What other processes see as the owner of the sessions that this one runs, such as a server's URL. */
  owner?: string;
  /** Hears how far the upgrade of a store of an earlier format has got, in events. The last call has `done` at `total`. */
  onMigrate?(progress: { done: number; total: number }): void;
}
