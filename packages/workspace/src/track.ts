import { TurnwiseError } from "@turnwise/core";
import type { LocalSession } from "@turnwise/core/node";
import type { Changes } from "./changes.ts";
import { MAX_FILE_BYTES } from "./history.ts";
import type { PlaceOptions } from "./place.ts";
import { Tracker } from "./tracker.ts";

/** Options of {@link trackChanges}. */
export interface TrackOptions extends PlaceOptions {
  /** A larger file is skipped, and listed as skipped. The default is 10 MiB. */
  maxFileBytes?: number;
}

/** A session that runs in another process, such as a keeper, and tracks its changes there. */
export interface TrackedElsewhere {
  trackChanges(options?: Omit<TrackOptions, "host">): Promise<Changes>;
}

const tracked = new WeakMap<LocalSession, Promise<Changes>>();

/**
 * Takes a checkpoint of the session's folder before and after each turn from now on. It resolves once the first is
 * taken, which reads every file. A checkpoint that fails gives a notice, and the session goes on.
 */
export async function trackChanges(
  session: LocalSession | TrackedElsewhere,
  options: TrackOptions = {},
): Promise<Changes> {
  const { maxFileBytes = MAX_FILE_BYTES } = options;
  if (!Number.isSafeInteger(maxFileBytes) || maxFileBytes < 1) {
    throw new TurnwiseError("invalid_argument", "`maxFileBytes` must be a whole number above 0.");
  }
  if ("trackChanges" in session) {
    if (options.host)
      throw new TurnwiseError("unsupported", "A session in another process tracks through its own host.");
    return session.trackChanges(options);
  }
  if (typeof session.use !== "function")
    throw new TurnwiseError("unsupported", "This session's changes can't be tracked from here.");
  const changes = tracked.get(session) ?? new Tracker(session, { ...options, maxFileBytes }).start();
  tracked.set(session, changes);
  return changes;
}
