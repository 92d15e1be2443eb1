import type { Failure } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { Snapshot, UnsentPrompt } from "../model/session.ts";
import type { Engine } from "../session/engine.ts";
import type { EventSink } from "../state/sink.ts";
import { SessionState } from "../state/state.ts";
import { Uncommitted } from "../state/uncommitted.ts";
import { openJournal } from "../storage/open-journal.ts";
import { closingEvents } from "../storage/recovery.ts";
import type { SessionOptions } from "./options.ts";

/** The way from the machine to the subscribers: straight, or through a store. */
export interface Delivery {
  /** What subscribers see. */
  readonly state: SessionState;
  readonly sink: EventSink;
  /** The stored resume token belongs to the session that this one was forked from. */
  readonly borrowed?: boolean;
  /** The prompts that stayed with the session that this one has just been forked from. */
  readonly leftBehind?: UnsentPrompt[];
  /** A hand-over's events are held back until this is called, so one that fails leaves the stored session as it was. */
  confirm(): void;
  congestion(): Promise<void> | undefined;
  close(): Promise<void>;
}

/** `previous` is the stored session that this one continues. */
export async function openDelivery(
  { store, reopen, fork, handOver, onListenerError }: SessionOptions,
  names: { id: string; agent: string },
  engine: () => Engine | undefined,
): Promise<{ delivery: Delivery; previous?: Snapshot }> {
  const state = new SessionState({ onListenerError });
  if (!store) {
    return { delivery: { state, sink: state, confirm() {}, congestion: () => undefined, close: async () => {} } };
  }

  let failed = false;
  let heldBack: SessionEvent[] | undefined = handOver ? [] : undefined;
  const sink = new Uncommitted(state, (event) => {
    if (heldBack) heldBack.push(event);
    else if (!failed) journal.append(event);
  });
  const journal = await openJournal(
    store,
    { ...names, reopen, fork: reopen !== undefined && fork, handOver },
    {
      committed(events) {
        for (const event of events) state.apply(event);
        sink.trim();
        engine()?.wake();
      },
      failed(error: Failure) {
        failed = true;
        engine()?.fail(error);
        // These are the only events that come without a commit: nothing may be left spinning. Recovery stores their like.
        for (const event of closingEvents(state.snapshot(), Date.now(), error)) state.apply(event);
      },
    },
  );
  const { previous, borrowed, leftBehind } = journal;
  if (previous) state.restore(previous);
  const confirm = (): void => {
    for (const event of heldBack ?? []) journal.append(event);
    heldBack = undefined;
  };
  const congestion = (): Promise<void> | undefined => journal.congestion();
  return {
    delivery: { state, sink, borrowed, leftBehind, confirm, congestion, close: () => journal.close() },
    previous,
  };
}
