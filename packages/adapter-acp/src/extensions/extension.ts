/** What a vendor adds to the protocol. An extension translates it into standard messages, with no I/O of its own. */
import type { Capability, Question, RequestOption } from "@turnwise/core";
import type { Fields } from "../values.ts";

/** A tool call or an update of one, as the protocol has it. Agents send `null` for "absent". */
export interface AcpCall {
  toolCallId: string;
  kind?: string | null;
  /** The tool's name. `mcp__SERVER__TOOL` names an MCP server's tool. */
  name?: string | null;
  title?: string | null;
  status?: string | null;
  content?: unknown[] | null;
  locations?: unknown[] | null;
  rawInput?: unknown;
  rawOutput?: unknown;
  capabilities?: unknown;
  /** With `parentToolCallId`, the call is the work of the subagent that this other call started. */
  _meta?: unknown;
}

/** The app's answer to an {@link AcpAsk}. */
export interface AcpAnswer {
  /** One of the request's options. Any other value means that the request was cancelled. */
  optionId: unknown;
  /** The chosen labels or typed text, by question id. */
  answers?: Record<string, string[]>;
  /** A denial's reason. */
  message?: string;
}

/** An approval or a question, and the form that its answer has on the wire. */
export interface AcpAsk {
  title: string;
  detail?: string;
  input?: unknown;
  options: RequestOption[];
  /** These make it a question. */
  questions?: Question[];
  /** The call that it is about. */
  call?: AcpCall;
  /** The result to send for an answer. */
  write(answer: AcpAnswer): object;
  /** The reverse of `write`. A replay learns the answer this way. */
  read(result: Fields): AcpAnswer;
  /** The result to send when the turn is cancelled. */
  cancelled: object;
}

/** A subagent that a tool call started, and that has not ended. */
export interface AcpSubagent {
  readonly toolCallId: string;
  readonly description: string | undefined;
  readonly background: boolean;
  /** The subagent's own updates come under this session id. */
  useSession(sessionId: string): void;
  /** The agent will tell when the subagent ends, even in the background. */
  expectEnd(): void;
  /** `status` is the agent's word, such as `completed`, `failed` or `cancelled`. */
  end(status: unknown, report?: string): void;
}

/** What an extension can say. `sessionId` defaults to the root's. */
export interface AcpClient {
  /** The root has a running turn. */
  readonly running: boolean;
  /** The app has interrupted the running turn. */
  readonly cancelled: boolean;
  /** The names of the MCP servers that the session gave the agent. */
  readonly mcpServers: readonly string[];
  /** Reads a standard `session/update` as if the agent had sent it. No extension sees it. */
  update(update: Fields, sessionId?: unknown): void;
  /** Counts one model call, given as the protocol's `Usage`. */
  countUsage(usage: unknown, from?: { sessionId?: unknown; parentToolCallId?: unknown }): void;
  /** The running subagents, oldest first. */
  subagents(): AcpSubagent[];
  /** Says that the agent is about to start a turn by itself. */
  expectTurn(): void;
  /** Says that the agent takes back the message that it was streaming, and begins it again. */
  supersedeMessage(): void;
  /** Says that the agent has dropped the running turn's prompt from its context. */
  promptForgotten(): void;
  /** Says that the agent would not show its model an embedded resource ahead of the prompt. */
  sendContextAsText(): void;
  /** Corrects what the handshake says that the agent can do. */
  declare(capabilities: Partial<Record<Capability, boolean>>): void;
}

/** What an extension handles. A handler that gives `undefined` leaves the message as it is. */
export interface AcpHandlers {
  /** Rewrites a tool call, wherever one comes: announced, updated, or in a permission request. */
  call?(call: AcpCall): AcpCall | undefined;
  /** By `sessionUpdate`: rewrites an update, or drops it with `null`. Don't keep or change the argument. */
  updates?: Record<string, (update: Fields, sessionId: unknown) => Fields | null | undefined>;
  /**
   * By the host's method: rewrites the agent's result. A prompt that failed is shown here as `{ stopReason: "error" }`,
   * and a prompt's result can be made into that, with an `error`. It can also be given a `usageByModel`.
   */
  results?: Record<string, (result: Fields) => Fields | undefined>;
  /** The agent's notifications, by method. */
  notifications?: Record<string, (params: Fields) => void>;
  /** The agent's requests, by method. Answer at once, ask the app, or refuse with `null` and no diagnostic. */
  requests?: Record<string, (params: Fields) => { result: object } | { ask: AcpAsk } | null | undefined>;
  /** The `_meta` with which a permission's denial tells the model why. */
  denial?(message: string): Fields | undefined;
}

/** Called once for each session. Every extension sees every agent, so act only on what is on the wire. */
export type AcpExtension = (client: AcpClient) => AcpHandlers;
