/** What the server uses of `@turnwise/workspace`, which the app passes in. */
import type { FileChange, Session } from "@turnwise/core";
import type { Host } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";

/** What a session's turns did to the files in its folder. */
export interface TrackedChanges {
  diff(turnId?: string): Promise<FileChange[]>;
  undo(
    turnId: string,
    options?: { rewind?: boolean; force?: boolean },
  ): Promise<{ id: string; paths: string[]; skipped: string[] }>;
}

/** The functions of `@turnwise/workspace`. To give them options, such as `dir`, wrap them. */
export interface Workspace {
  /** Gets a `LocalSession`, or the keeper's own kind of session. */
  trackChanges(session: Session | object): Promise<TrackedChanges>;
  openChanges(store: Store, id: string, place: { host?: Host }): TrackedChanges;
  freeCheckpointsOnDelete(store: Store, place: { host?: Host }): void;
}
