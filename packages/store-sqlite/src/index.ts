export { defaultStorePath } from "./location.ts";
export { openSqliteStore, type SqliteStoreOptions } from "./open.ts";
