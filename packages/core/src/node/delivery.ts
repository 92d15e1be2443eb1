import type { Failure } from "../model/errors.ts";
import type { Snapshot } from "../model/session.ts";
import type { Driver } from "../session/driver.ts";
import type { EventSink } from "../state/sink.ts";
import { SessionState } from "../state/state.ts";
import { openJournal } from "../storage/open-journal.ts";
import { closingEvents } from "../storage/recovery.ts";
import type { SessionOptions } from "./options.ts";

/** The way from the machine to the subscribers: straight, or through a store. */
export interface Delivery {
  /** What subscribers see. */
  readonly state: SessionState;
  readonly sink: EventSink;
  readonly previous?: Snapshot;
  /** The stored resume token belongs to the session that this one was forked from. */
  readonly borrowed?: boolean;
  congestion(): Promise<void> | undefined;
  close(): Promise<void>;
}

export async function openDelivery(
  { store, reopen, fork, onListenerError }: SessionOptions,
  names: { id: string; agent: string },
  driver: () => Driver | undefined,
): Promise<Delivery> {
  const state = new SessionState({ onListenerError });
  if (!store) return { state, sink: state, congestion: () => undefined, close: async () => {} };

  let failed = false;
  const journal = await openJournal(
    store,
    { ...names, reopen, fork: reopen !== undefined && fork },
    {
      committed(events) {
        for (const event of events) state.apply(event);
        driver()?.wake();
      },
      failed(error: Failure) {
        failed = true;
        driver()?.fail(error);
        // These are the only events that come without a commit: nothing may be left spinning. Recovery stores their like.
        for (const event of closingEvents(state.snapshot(), Date.now(), error)) state.apply(event);
      },
    },
  );
  const { previous, borrowed } = journal;
  if (previous) state.restore(previous);
  // The machine reads back what it wrote, so it needs a state that doesn't wait for commits.
  const ahead = new SessionState({ snapshot: previous });
  ahead.subscribe((event) => failed || journal.append(event));
  return {
    state,
    sink: ahead,
    previous,
    borrowed,
    congestion: () => journal.congestion(),
    close: () => journal.close(),
  };
}
