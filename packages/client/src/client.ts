import { type Answer, compileSchema, type Prompt, type Schema } from "@turnwise/core";
import { FollowedList } from "./live-list.ts";
import { HttpSession } from "./remote-session.ts";
import { streamPool } from "./streams/shared-stream.ts";
import type { Carrier } from "./streams/subscription.ts";
import { betweenTabs, canShareBetweenTabs } from "./streams/tabs.ts";
import { type ClientOptions, path, Transport } from "./transport.ts";
import type {
  AgentProbe,
  HandOverOptions,
  ListOptions,
  LiveList,
  LiveListOptions,
  Page,
  RemoteSession,
  ServerConfig,
  SessionSummary,
  StartOptions,
} from "./types.ts";

/** What to start. */
export interface CreateOptions extends StartOptions {
  /** The name of one of the server's agents. */
  agent: string;
  /** In one of the server's directories. The default is the first. */
  cwd?: string;
  title?: string;
  /** The app's own labels, which lists can filter by. */
  metadata?: Record<string, string>;
  /** The first prompt. The server queues it even if this client goes away while the agent starts. */
  prompt?: Prompt;
  promptId?: string;
  /** What the answer to `prompt` must fit. It is checked as JSON Schema, on the server alone. */
  output?: Schema;
  /** Another call with the same key, as after a reload, gives the same session. */
  key?: string;
}

/** How to go on in a copy. */
export interface ForkOptions extends StartOptions, Pick<CreateOptions, "title" | "metadata"> {
  /** Hands the copy over to this agent. It is then the caller's own, so reading the original is enough. */
  agent?: string;
  /** With `agent`: where the copy works, if not in the original's folder. */
  cwd?: string;
}

/** One server's sessions. Every method rejects with a `TurnwiseError`. */
export interface Client {
  config(): Promise<ServerConfig>;
  /** Whether an agent is installed and logged in, with its models and modes. */
  probe(agent: string): Promise<AgentProbe>;
  /** The last updated first, after the recordings. Pass `next` as `cursor` for more. */
  list(options?: ListOptions): Promise<{ sessions: SessionSummary[]; next?: string }>;
  /** A list that keeps itself up to date, until it is detached. */
  watchList(options?: LiveListOptions): LiveList;
  get(id: string): Promise<SessionSummary>;
  /** Starts an agent, and follows its session. */
  create(options: CreateOptions): Promise<RemoteSession>;
  /** Starts an agent, and doesn't follow its session. */
  start(options: CreateOptions): Promise<SessionSummary>;
  /** Follows a session, open or closed, from its last `pageSize` items (100 by default). It starts no agent. */
  open(id: string, options?: { pageSize?: number }): Promise<RemoteSession>;
  /** Starts a closed session's agent again. Whoever follows the session sees `session.opened`. */
  resume(id: string, options?: StartOptions): Promise<SessionSummary>;
  /** Starts an agent on a copy of the session, and gives the copy's summary. */
  fork(id: string, options?: ForkOptions): Promise<SessionSummary>;
  /** Goes on with another agent, which is given the conversation as context. The session must be idle or closed. */
  handOver(id: string, options: HandOverOptions): Promise<SessionSummary>;
  rename(id: string, title: string): Promise<void>;
  /** Settles a request of a session that isn't followed, such as one in a live list. */
  answer(id: string, requestId: string, answer: Answer): Promise<void>;
  /** Ends the agent if it runs, and removes the session for good. */
  delete(id: string): Promise<void>;
  /** Has the server replay a recording into a read-only session. */
  addRecording(text: string, options?: { title?: string }): Promise<SessionSummary>;
}

/** Tabs can share only where it is known that they ask as the same user, which an app's own `fetch` or `headers` hide. */
function carrierOf(transport: Transport, { token, credentials, fetch, headers }: ClientOptions): Carrier {
  const shared = !fetch && !headers && canShareBetweenTabs();
  const pool = streamPool(transport, { restsWhenHidden: !shared });
  return shared ? betweenTabs(pool, JSON.stringify([transport.url, token, credentials])) : pool;
}

/** Makes a client. It connects when it is first used. */
export function createClient(options: ClientOptions): Client {
  const transport = new Transport(options);
  const carrier = carrierOf(transport, options);
  const open: Client["open"] = async (id, { pageSize } = {}) => {
    const page = await transport.request<Page>("GET", path`/sessions/${id}/page`, { query: { limit: pageSize } });
    return new HttpSession(transport, page.sharedStream ? carrier : undefined, page, pageSize);
  };
  const list: Client["list"] = ({ metadata = {}, shared, ...query } = {}) => {
    const labels = Object.entries(metadata).map(([name, value]) => [`metadata[${name}]`, value]);
    return transport.request("GET", "/sessions", {
      query: { ...query, shared: shared || undefined, ...Object.fromEntries(labels) },
    });
  };
  const start: Client["start"] = async ({ key, output, ...body }) =>
    transport.request("POST", "/sessions", {
      key,
      body: { ...body, output: output && compileSchema(output, "output schema").json },
    });
  return {
    config: () => transport.request("GET", "/config"),
    probe: async (agent) => transport.request("GET", path`/agents/${agent}/probe`),
    list,
    watchList: (query = {}) => new FollowedList(carrier, list, query),
    get: async (id) => transport.request("GET", path`/sessions/${id}`),
    create: async (body) => open((await start(body)).id),
    start,
    open,
    resume: async (id, body = {}) => transport.request("POST", path`/sessions/${id}/resume`, { body }),
    fork: async (id, body = {}) => transport.request("POST", path`/sessions/${id}/fork`, { body }),
    handOver: async (id, body) => transport.request("POST", path`/sessions/${id}/hand-over`, { body }),
    rename: async (id, title) =>
      void (await transport.request("PUT", path`/sessions/${id}/title`, { body: { title } })),
    answer: async (id, requestId, body) =>
      void (await transport.request("POST", path`/sessions/${id}/requests/${requestId}/answer`, { body })),
    delete: async (id) => void (await transport.request("DELETE", path`/sessions/${id}`)),
    addRecording: (body, query) => transport.request("POST", "/recordings", { body, query }),
  };
}
