export { type Client, type CreateOptions, createClient, type ForkOptions } from "./client.ts";
export type { ClientOptions } from "./transport.ts";
export type {
  AgentProbe,
  Connection,
  FileDiff,
  HandOverOptions,
  ListOptions,
  ListView,
  LiveList,
  LiveListOptions,
  RemoteSession,
  ServerConfig,
  SessionSummary,
  StartOptions,
  Undo,
} from "./types.ts";
