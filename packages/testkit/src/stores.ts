export type { OpenStore, StoreCheck } from "./store-suite/harness.ts";
export { type Postgres, postgresMissing, startPostgres } from "./store-suite/postgres.ts";
export { randomEvents } from "./store-suite/random-events.ts";
export { storeSuite } from "./store-suite/suite.ts";
