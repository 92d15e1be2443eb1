export { type Client, type CreateOptions, createClient, type ListOptions } from "./client.ts";
export type { ClientOptions } from "./transport.ts";
export type { Connection, RemoteSession, ServerConfig, SessionSummary, StartOptions } from "./types.ts";
