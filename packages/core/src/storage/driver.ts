/**
 * What a database must do to keep sessions. These comments are the specification, and `@turnwise/testkit/stores` checks
 * it. A driver keeps rows and reads none of them: projection, group commit, ownership and recovery are core's.
 *
 * No string that a driver gets holds a NUL or a lone surrogate. Only `search` may hold a line break, and only
 * that, `agentSessionId` and `cwd` are ever empty. Strings that are compared by order are ASCII.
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
  data: string;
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
}

/** A database that keeps sessions. `createStore` makes a {@link Store} of it. */
export interface StoreDriver {
  /** The version of this contract. */
  readonly contract: 1;
  list(query: SessionQuery): Promise<Pick<SessionRow, "revision" | "data">[]>;
  /** Calls `use`, perhaps again after a lost connection. `undefined` if there is no such session. */
  read<Result>(id: string, use: (reader: SessionReader) => Promise<Result>): Promise<Result | undefined>;
  /** Resolves `true` once the change is durable, and `false`, with nothing written, if the revision was another. */
  write(change: Change): Promise<boolean>;
  /** Removes the session with its events and parts, if it has this revision. */
  remove(id: string, expected: string): Promise<boolean>;
  lease(): Promise<Lease>;
  /** Whether a lease is still held. A wrong `false` costs its holder the session, and never any stored event. */
  isLeased(token: string): Promise<boolean>;
  /** Calls `wake` soon after any process writes or removes the session, and at other times if it likes. */
  watch(id: string, wake: () => void): () => void;
  /** Releases every lease. Later calls of other methods reject. */
  close(): Promise<void>;
}
