import type { Capability, Failure, Session } from "@turnwise/core";
import type { Page as StoredPage, SessionSummary as StoredSummary } from "@turnwise/core/store";

/** What a list shows of a session or a recording. */
export interface SessionSummary extends Omit<StoredSummary, "owner"> {
  /** The server or process that runs it. */
  owner?: string;
  /** It is a recording. */
  readOnly: boolean;
}

export interface Page extends StoredPage {
  session: SessionSummary;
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
}

/** What a client may choose when an agent starts. The rest is the operator's. */
export interface StartOptions {
  model?: string;
  mode?: string;
  /** Added to the operator's instructions. */
  instructions?: string;
}

/** How a session's events are arriving. */
export interface Connection {
  /** It stays `live` after the session has closed, so a resume shows. `detached` is final. */
  status: "connecting" | "live" | "reconnecting" | "detached";
  /** Why it is reconnecting, or why it gave up. */
  error?: Failure;
}

/**
 * A session on a server. When a command resolves, `state` shows its effect. While the server can't be reached,
 * `prompt` and `idle` keep waiting; once detached, they reject.
 */
export interface RemoteSession extends Session {
  /** It is a recording, and every command but `close` rejects with `read_only`. */
  readonly readOnly: boolean;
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
  /** Starts a closed session's agent again. The same `state` carries on. */
  resume(options?: StartOptions): Promise<void>;
  /** Stops following the session, whose agent runs on. `close` ends the agent, and `await using` does both. */
  detach(): void;
}
