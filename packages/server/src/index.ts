export type { Access, User } from "./access.ts";
export type {
  KeptAgent,
  ServerAgent,
  ServerAgentOptions,
  ServerLimits,
  ServerOptions,
  SessionContext,
} from "./options.ts";
export type { KeptSession, SessionKeeper } from "./run/keeper.ts";
export type { TrackedChanges, Workspace } from "./run/workspace.ts";
export type { SessionSummary } from "./schemas.ts";
export { createServer, type Fallback, type Server } from "./server.ts";
