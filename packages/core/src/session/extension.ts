import type { Environment, Host } from "../contract/host.ts";
import type { Notice } from "../machine/controls.ts";
import type { Turn } from "../model/thread.ts";

/** What is lent to a task that has the session to itself. */
export interface IdleSession {
  /** Like the session's own `rewind`, which would wait for this task. */
  rewind(turnId: string): Promise<void>;
}

/** What a package that extends a session can do, beside being called by its hooks. */
export interface SessionExtension {
  readonly host: Host;
  /** The session's whole environment. */
  readonly env: Environment;
  /** Adds a notice to the last turn. */
  notice(notice: Notice): Promise<void>;
  /** Keeps a summary of a root turn's changes on disk with that turn. */
  setChanges(turnId: string, changes: NonNullable<Turn["changes"]>): Promise<void>;
  /** Runs a task while nothing else does: later prompts wait for it. Rejects with `conflict` while the agent works. */
  whileIdle<Value>(task: (session: IdleSession) => Promise<Value>): Promise<Value>;
  /** Removes the hooks. */
  remove(): void;
}
