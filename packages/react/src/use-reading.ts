import type { SessionState } from "@turnwise/core";
import { useMemo, useSyncExternalStore } from "react";
import { Changes, type Topic } from "./changes.ts";

/** Reads a value from a state. It gets the last value, to return again if nothing in it changed. */
export type Read<Value> = (state: SessionState, previous: Value | undefined) => Value;

function createReading<Value>(state: SessionState, topic: Topic, read: Read<Value>) {
  const changes = Changes.of(state);
  let value: Value | undefined;
  let stale = true;
  let readAt: string | undefined;
  const invalidate = (): void => {
    stale = true;
  };
  return {
    get(): Value {
      if (stale) {
        value = read(state, value);
        readAt = changes.version;
        stale = false;
      }
      return value as Value;
    },
    subscribe(notify: () => void): () => void {
      // The state may have moved between the render and now. React reads again after it subscribes.
      if (readAt !== changes.version) invalidate();
      return changes.follow(topic, { invalidate, notify });
    },
  };
}

/** The value that `read` gives, read again only after an event on `topic`. */
export function useReading<Value>(state: SessionState, topic: Topic, read: Read<Value>): Value {
  const { subscribe, get } = useMemo(() => createReading(state, topic, read), [state, topic, read]);
  return useSyncExternalStore(subscribe, get, get);
}
