import type { Failure } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { Snapshot, UnsentPrompt } from "../model/session.ts";

/** Which log a session wants to write. */
export interface JournalRequest {
  /** The id of the session to create, or with `reopen` and no `fork`, the same as `reopen`. */
  id: string;
  /** The adapter's name. */
  agent: string;
  /** A stored session to continue. */
  reopen?: string;
  /** Continue `reopen` in a copy named `id`. */
  fork?: boolean;
  /** `reopen` may be another agent's session. It stays that agent's until a `session.opened` with `handOver`. */
  handOver?: boolean;
}

/** How a journal answers. */
export interface JournalSink {
  /** These events are durable. Each comes once, in order. */
  committed(events: SessionEvent[]): void;
  /** Nothing more will be committed. The session closes with this error. */
  failed(error: Failure): void;
}

/** The log of one running session, held by its one owner. It stands between the machine and the subscribers. */
export interface Journal {
  /** The session as it was stored, already recovered and so closed. Absent for a new one. */
  readonly previous?: Snapshot;
  /** The resume token in `previous` is still that of the session that this one was forked from. */
  readonly borrowed?: boolean;
  /** Of a new fork: the prompts that stayed with the original. The agent's copy of the conversation may hold them. */
  readonly leftBehind?: UnsentPrompt[];
  append(event: SessionEvent): void;
  /** While too much is uncommitted, a promise for when it is not. The agent's output isn't read until then. */
  congestion(): Promise<void> | undefined;
  /** Commits what is left and gives up ownership. Never rejects: a failure goes to the sink. */
  close(): Promise<void>;
}
