import type { Notice } from "../machine/controls.ts";
import type { Turn } from "../model/thread.ts";

/** What a `whileIdle` task can do while it has the session to itself. */
export interface IdleSession {
  /** Like the session's own `rewind`, which would wait for this task. */
  rewind(turnId: string): Promise<void>;
}

/** What a package that extends a session can do to it. */
export interface Extension {
  /** Adds a notice to the last turn. */
  notice(notice: Notice): Promise<void>;
  /** Keeps a summary of a root turn's changes on disk with that turn. */
  setChanges(turnId: string, changes: NonNullable<Turn["changes"]>): Promise<void>;
  /** Runs a task while nothing else does: later prompts wait for it. Rejects with `conflict` while the agent works. */
  whileIdle<Value>(task: (session: IdleSession) => Promise<Value>): Promise<Value>;
  /** Removes the hooks. */
  remove(): void;
}
