/**
 * What a database must do to keep sessions. These comments are the specification, and `@turnwise/testkit/stores` checks
 * it. A driver keeps rows and reads none of them: projection, group commit, ownership and recovery are core's.
 *
 * No string that a driver gets holds a NUL or a lone surrogate. Only `search` may hold a line break, and only
 * that, `agentSessionId` and `cwd` are ever empty. Strings that are compared by order are ASCII.
 *
 * A driver may ignore whatever is optional here. The store then gives the same results more slowly, unless a comment
 * says what is lost.
 */

/** One per session. */
export interface SessionRow {
  id: string;
  /** New with every write, and unique to it. */
  revision: string;
  /** Lists are sorted by it. Unique. */
  recency: string;
  agent: string;
  agentSessionId: string;
  cwd: string;
  status: string;
  search: string;
  /** Short ASCII strings that stand for the session's user and for each pair of its metadata. */
  labels?: string[];
  data: string;
}

/** A session as a list gives it. */
export interface ListedSession extends Pick<SessionRow, "revision" | "data"> {
  /** The `data` of a part whose `search` has the query's `snippetWord`. Without it, no snippet quotes a message. */
  part?: string;
}

/** One per thread, turn, item and so on: the session as its log has left it. */
export interface PartRow {
  /** Unique within the session, and at most 1,024 bytes. */
  key: string;
  /** Unique within the session. Usually short, but with no bound. */
  position: string;
  /** Every page needs this part. */
  live: boolean;
  data: string;
  /** Long output, which is read only on demand. */
  body: string | null;
  search: string | null;
}

/** A part as it is read. `body` is `null` unless it was asked for. */
export type StoredPart = Omit<PartRow, "live" | "search">;

/** Which parts to read. Only a range has an order: it is the last `limit` below `before`, the highest first. */
export type PartQuery = ({ keys: string[] } | { live: true } | { before: string; limit: number }) & { bodies: boolean };

/** Which sessions to read: the highest `limit` by `recency` below `before`, the highest first. */
export interface SessionQuery extends Partial<Pick<SessionRow, "agent" | "agentSessionId" | "cwd" | "status">> {
  /** Each must be a substring of the `search` of the session or of one of its parts. */
  words: string[];
  /** Each must be among the session's `labels`. The store checks this again. */
  labels?: string[];
  /** Only these sessions. It is given only to a driver that has `search`. */
  ids?: string[];
  /** Selects nothing: it says which `part` to give with each session. */
  snippetWord?: string;
  before: string;
  limit: number;
}

/** One atomic write. */
export interface Change {
  /** The revision that the session must have. `undefined` means that it must not exist. */
  expected: string | undefined;
  session: SessionRow;
  /** The number of the first of `events`. */
  firstSeq: number;
  events: string[];
  /** Parts to add or replace. A key occurs once in `put` and `drop` together. */
  put: PartRow[];
  drop: string[];
}

/** One session at one moment, whatever is written meanwhile. Its methods are called one at a time. */
export interface SessionReader {
  readonly session: Pick<SessionRow, "revision" | "data">;
  /** The events from `after + 1` to `through`, in order. */
  events(after: number, through: number): Promise<string[]>;
  parts(query: PartQuery): Promise<StoredPart[]>;
}

/** A sign of life that any process can check, and that ends with its process. */
export interface Lease {
  readonly token: string;
  /** Never rejects, and works when the database can't be written. */
  release(): Promise<void>;
  /** Aborts with an error when the lease can't be kept, early enough to stop the agent before anyone may take over. */
  readonly lost?: AbortSignal;
}

/** A database that keeps sessions. `createStore` makes a {@link Store} of it. */
export interface StoreDriver {
  /** The version of this contract. */
  readonly contract: 1;
  list(query: SessionQuery): Promise<ListedSession[]>;
  /**
   * From an index, the ids of the sessions with a part whose `search` has `word`. It may give `undefined` instead when
   * more than `limit` parts have it.
   */
  search?(word: string, limit: number): Promise<string[] | undefined>;
  /** Calls `use`, perhaps again after a lost connection. `undefined` if there is no such session. */
  read<Result>(id: string, use: (reader: SessionReader) => Promise<Result>): Promise<Result | undefined>;
  /** Resolves `true` once the change is durable, and `false`, with nothing written, if the revision was another. */
  write(change: Change): Promise<boolean>;
  /** A later `write` will probably have this very list of events, so work on it may begin. It must not throw. */
  prepare?(change: Pick<Change, "firstSeq" | "events">): void;
  /**
   * Atomically gives `to`, which has no event or part, those that `from` has, and resolves with the `data` that `from`
   * had at that moment. `undefined`, with nothing written, if `from` is gone or `to` has another revision.
   */
  copy?(from: string, to: Pick<SessionRow, "id" | "revision">): Promise<string | undefined>;
  /** Removes the session with its events and parts, if it has this revision. */
  remove(id: string, expected: string): Promise<boolean>;
  lease(): Promise<Lease>;
  /** Whether a lease is still held. A wrong `false` costs its holder the session, and never any stored event. */
  isLeased(token: string): Promise<boolean>;
  /** Calls `wake` soon after any process writes or removes the session, and at other times if it likes. */
  watch(id: string, wake: () => void): () => void;
  /**
   * Like `watch`, for every session. With no id, any may have changed. Without this member, `Store.watch` hears only
   * of this process's changes.
   */
  watchAll?(wake: (id?: string) => void): () => void;
  /** Calls `wake` soon after a lease has ended, and at other times if it likes. Without it, each follower polls. */
  watchLease?(token: string, wake: () => void): () => void;
  /** Releases every lease. Later calls of other methods reject. */
  close(): Promise<void>;
}
