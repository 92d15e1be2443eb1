import type { RemoteSession } from "@turnwise/client";
import type { Probe, ProbeOptions, SessionOptions } from "@turnwise/core/node";
import type { KeeperInfo, KeptChanges } from "../protocol.ts";

/** The options of {@link createKeeper}. */
export interface KeeperOptions {
  /** Holds the sockets, by which the next process finds the keepers. Use one for each store, on a local disk. */
  dir: string;
  /** The module that each keeper loads, as a URL or a path. Its default export is a `KeeperSetup`. */
  setup?: URL | string;
  /** Plain data for the setup function. It goes through a pipe, so it may hold secrets. */
  data?: unknown;
  /** A keeper exits after this long with nothing running and nobody attached. The default is 10 minutes. */
  idleMs?: number;
  /** Node's options for a keeper. The default is this process's loaders and conditions, such as `--import tsx`. */
  execArgv?: string[];
  /** For an app that is bundled: a Node program that calls `runKeeper`, with its arguments. It replaces `execArgv`. */
  command?: string[];
}

/** What stays in the app, and is given again by each process that attaches. */
export interface AttachOptions
  extends Pick<SessionOptions, "tools" | "onApproval" | "onQuestion" | "onEvent" | "onListenerError" | "signal"> {
  /** How many of the last items `state` starts with. The default is 100, and `loadEarlier` adds as many. */
  pageSize?: number;
}

/** The options of `openSession`, without those that belong in the setup module. */
export interface OpenOptions extends AttachOptions, Omit<SessionOptions, "policy" | "host" | "store"> {}

/** A session that runs in a keeper. `close` and `await using` end it, and its keeper with it. */
export interface KeptSession
  extends Omit<RemoteSession, "readOnly" | "access" | "connection" | "resume" | "handOver" | "diff" | "undo"> {
  /** The agent's process id on its host, if it is a process. */
  readonly pid: number | undefined;
  readonly keeperPid: number;
  /** Lets go of the session, which runs on. A tool that this app is running is aborted, and its call fails. */
  detach(): void;
  /** What `trackChanges` of `@turnwise/workspace` calls. The tracker runs in the keeper, also while the app is away. */
  trackChanges(options?: { dir?: string; maxFileBytes?: number }): Promise<KeptChanges>;
}

/** Starts keepers, and finds those that run. Every method rejects with a `TurnwiseError`. */
export interface Keeper {
  /** Starts a keeper with one of the setup module's agents, and attaches to it. A failure leaves no process behind. */
  open(agent: string, options?: OpenOptions): Promise<KeptSession>;
  /** Joins a session that a keeper runs. Rejects with `not_found` if none does. */
  attach(id: string, options?: AttachOptions): Promise<KeptSession>;
  /** The keepers that run, the oldest first. It removes the sockets of those that have died. */
  list(): Promise<KeeperInfo[]>;
  /** Closes the session, and resolves when its keeper has exited. Rejects with `not_found` if none runs it. */
  stop(id: string): Promise<void>;
  /** Like `probe` of `@turnwise/core/node`, for one of the setup module's agents. */
  probe(agent: string, options?: Omit<ProbeOptions, "host">): Promise<Probe>;
}
