import type { ListOptions as StoreListOptions } from "@turnwise/core/store";
import { HttpSession } from "./remote-session.ts";
import { type ClientOptions, path, Transport } from "./transport.ts";
import type { Page, RemoteSession, ServerConfig, SessionSummary, StartOptions } from "./types.ts";

/** Which sessions to list. */
export type ListOptions = Pick<StoreListOptions, "search" | "agent" | "status" | "limit" | "cursor">;

/** What to start. */
export interface CreateOptions extends StartOptions {
  /** The name of one of the server's agents. */
  agent: string;
  /** In one of the server's directories. The default is the first. */
  cwd?: string;
}

/** One server's sessions. Every method rejects with a `TurnwiseError`. */
export interface Client {
  config(): Promise<ServerConfig>;
  /** The last updated first, after the recordings. Pass `next` as `cursor` for more. */
  list(options?: ListOptions): Promise<{ sessions: SessionSummary[]; next?: string }>;
  get(id: string): Promise<SessionSummary>;
  /** Starts an agent, and follows its session. */
  create(options: CreateOptions): Promise<RemoteSession>;
  /** Follows a session, open or closed, from its last `pageSize` items (100 by default). It starts no agent. */
  open(id: string, options?: { pageSize?: number }): Promise<RemoteSession>;
  /** Starts a closed session's agent again. Whoever follows the session sees `session.opened`. */
  resume(id: string, options?: StartOptions): Promise<SessionSummary>;
  /** Starts an agent on a copy of the session, and gives the copy's summary. */
  fork(id: string, options?: StartOptions): Promise<SessionSummary>;
  /** Ends the agent if it runs, and removes the session for good. */
  delete(id: string): Promise<void>;
  /** Has the server replay a recording into a read-only session. */
  addRecording(text: string, options?: { title?: string }): Promise<SessionSummary>;
}

/** Makes a client. It connects when it is first used. */
export function createClient(options: ClientOptions): Client {
  const transport = new Transport(options);
  const open: Client["open"] = async (id, { pageSize } = {}) => {
    const page = await transport.request<Page>("GET", path`/sessions/${id}/page`, { query: { limit: pageSize } });
    return new HttpSession(transport, page, pageSize);
  };
  return {
    config: () => transport.request("GET", "/config"),
    list: (query) => transport.request("GET", "/sessions", { query }),
    get: async (id) => transport.request("GET", path`/sessions/${id}`),
    create: async (body) => open((await transport.request<SessionSummary>("POST", "/sessions", { body })).id),
    open,
    resume: async (id, body = {}) => transport.request("POST", path`/sessions/${id}/resume`, { body }),
    fork: async (id, body = {}) => transport.request("POST", path`/sessions/${id}/fork`, { body }),
    delete: async (id) => void (await transport.request("DELETE", path`/sessions/${id}`)),
    addRecording: (body, query) => transport.request("POST", "/recordings", { body, query }),
  };
}
