export type { ServerAgent, ServerLimits, ServerOptions } from "./options.ts";
export type { SessionSummary } from "./schemas.ts";
export { createServer, type Fallback, type Server } from "./server.ts";
