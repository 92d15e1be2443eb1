import type { Session } from "@turnwise/core";
import type { Probe, ProbeOptions, SessionOptions } from "@turnwise/core/node";

/** A session that runs in another process. It emits `session.closed` when that process dies. */
export interface KeptSession extends Session {
  /** Lets go of the session, which runs on. */
  detach(): unknown;
}

/** Where a server's sessions run, if not in its own process. It writes them to the server's store. */
export interface SessionKeeper {
  /** Starts a session, and stores it under the agent's name. The options hold no `store` and no `signal`. */
  open(agent: string, options: SessionOptions): Promise<KeptSession>;
  /** Joins a running session, with the operator's options for its agent. Rejects with `not_found` if there is none. */
  attach(id: string, options: SessionOptions): Promise<KeptSession>;
  /** The sessions that run. */
  list(): Promise<readonly { id: string }[]>;
  /** Without it, the server probes the agent's `adapter` itself. */
  probe?(agent: string, options: ProbeOptions): Promise<Probe>;
}
