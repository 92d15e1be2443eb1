import type { FileDiff } from "./diff.ts";

/** Options of {@link Changes.undo}. */
export interface UndoOptions {
  /** The agent forgets the turn and the later ones too. If it can't, the files stay as they are. */
  rewind?: boolean;
  /** Overwrites files that someone else changed since. Undoing the undo brings their work back. */
  force?: boolean;
}

/** An undo that was done. */
export interface Undo {
  /** Pass it to `undo` to undo the undo, or to `diff`. */
  id: string;
  /** The files that it wrote or removed. */
  paths: string[];
  /** The files that no checkpoint holds, so that a change to one was not taken back. */
  skipped: string[];
}

/** What a session's turns did to the files in its folder. */
export interface Changes {
  /** One root turn's changes, so far if it still runs. With no id, the net change to every file that a turn touched. */
  diff(turnId?: string): Promise<FileDiff[]>;
  /**
   * Gives the files back as they were before this turn, so it takes back the later turns too. Rejects with `conflict`,
   * and changes nothing, while the agent works or if someone else has changed one of those files since.
   */
  undo(turnId: string, options?: UndoOptions): Promise<Undo>;
}
