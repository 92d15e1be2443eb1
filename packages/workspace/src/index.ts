export type { Changes, Undo, UndoOptions } from "./changes.ts";
export type { FileDiff } from "./diff.ts";
export type { PlaceOptions } from "./place.ts";
export { freeCheckpointsOnDelete, openChanges } from "./stored.ts";
export { type TrackedElsewhere, type TrackOptions, trackChanges } from "./track.ts";
export { createWorktree, type Worktree, type WorktreeOptions } from "./worktree.ts";
