export type { Journal, JournalRequest, JournalSink } from "./node/journal.ts";
export { createStore } from "./store/create-store.ts";
export type {
  Change,
  Lease,
  PartQuery,
  PartRow,
  SessionQuery,
  SessionReader,
  SessionRow,
  StoreDriver,
  StoredPart,
} from "./store/driver.ts";
export { type ImportOptions, type ImportProgress, type ImportResult, importTranscript } from "./store/import/import.ts";
export { openJournal } from "./store/open-journal.ts";
export type {
  EventsOptions,
  FollowOptions,
  ListOptions,
  Owner,
  Page,
  PageOptions,
  SessionList,
  SessionSummary,
  Store,
  StoredPrompt,
  StoreOptions,
} from "./store/store.ts";
