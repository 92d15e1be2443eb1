export { type ImportOptions, type ImportProgress, type ImportResult, importTranscript } from "./import/import.ts";
export { Compactor, type SessionCompaction } from "./storage/compactor.ts";
export { createStore } from "./storage/create-store.ts";
export type {
  Change,
  Lease,
  ListedSession,
  PartQuery,
  PartRow,
  SessionQuery,
  SessionReader,
  SessionRow,
  StoreDriver,
  StoredPart,
} from "./storage/driver.ts";
export type { Journal, JournalRequest, JournalSink } from "./storage/journal.ts";
export { checkNoneRunning, compactMigrated } from "./storage/migration.ts";
export { openJournal } from "./storage/open-journal.ts";
export { type Pack, unpackEvents } from "./storage/packs.ts";
export type {
  EventsOptions,
  FollowOptions,
  ListOptions,
  Owner,
  Page,
  PageOptions,
  SessionChanges,
  SessionList,
  SessionSummary,
  Store,
  StoredPrompt,
  StoreOptions,
} from "./storage/store.ts";
