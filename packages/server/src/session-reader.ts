import type { Store } from "@turnwise/core/store";

/** Where a session is kept: in the store, or among the recordings. */
export type SessionReader = Pick<Store, "get" | "snapshot" | "page" | "item" | "events" | "delete">;
