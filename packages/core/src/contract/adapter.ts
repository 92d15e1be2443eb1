import type { JsonSchema } from "../model/json.ts";
import type { AgentOptions } from "../model/options.ts";
import type { CallKind, Capability, UnsentPrompt } from "../model/session.ts";
import type { Turn } from "../model/thread.ts";
import type { Command, Response } from "./command.ts";
import type { Fact } from "./fact.ts";
import type { Frame, Signal } from "./frame.ts";
import type { Environment, Host } from "./host.ts";

/** One of the app's tools, as an agent is told of it. */
export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: JsonSchema;
}

/** What a live session asks of an adapter beside the options. A replay has none of it. */
export interface SessionContext {
  /** Only for an adapter whose `native` has `tools`. Offer them to the agent, and report each call as a `tool.call`. */
  readonly tools?: readonly ToolDefinition[];
  /** For any other adapter: the names of the app's tools, which the runtime serves as `mcpServers.app`. */
  readonly suppliedTools?: readonly string[];
  /** The session has a policy. Have the agent wait at every call of the `policyKinds`, and report a `policy.check`. */
  readonly policy?: boolean;
  /** A prompt of this session may carry `context`. */
  readonly handOver?: boolean;
  /** The session is only read for its info, and closed. Call no model, and leave nothing in the agent's files. */
  readonly probing?: boolean;
  /**
   * What a reopened or forked session shows of the conversation that is being resumed. Where the agent holds something
   * else, as after a kill, correct the agent or report `prompt.lost` and `prompt.found`, before `ready`.
   */
  readonly previous?: {
    readonly turns: readonly Turn[];
    readonly unsent: readonly UnsentPrompt[];
    /** The instructions that the conversation last ran with. */
    readonly instructions?: string;
  };
}

/** What a decoder is told, and its only ways to act. */
export interface DecoderContext extends SessionContext {
  readonly cwd: string;
  /** The app's options. Empty in a replay, so use them for what you write, never for what a frame means. */
  readonly options: AgentOptions;
  /** The connection's `folders`. Empty in a replay. */
  readonly folders: readonly string[];
  /** Says what the current frame means. */
  report(fact: Fact): void;
  /** Sends the agent a line, which comes back as an `in` frame after the current call returns. A replay drops it. */
  write(line: string): void;
  /** Hands I/O that the agent asked for to the connection's `serve`. A replay drops it. */
  serve(request: unknown): void;
}

/** All of one protocol, with no I/O, clock or randomness. */
export interface Decoder {
  /**
   * Reports what a frame means. Learn what the host asked from the `in` frames alone, so that a live run and a replay
   * take the same path. What this throws becomes a diagnostic, and the session goes on.
   */
  decode(frame: Frame): void;
  /** Writes the lines for a command. What this throws rejects the app's call. */
  encode(command: Command): void;
  /** Writes the answer to a `tool.call` or `policy.check`. Each gets one, unless the agent withdrew it or is gone. */
  respond?(response: Response): void;
  /**
   * Asks the agent to give back a prompt or steer that it has not taken, by its command's id. Report `prompt.refused`
   * if it does. If it takes the prompt all the same, the runtime interrupts that turn.
   */
  recall?(id: string): void;
  /**
   * The app is closing the session, and the running turn is already marked as cancelled. Write what the agent needs in
   * order to stop at once and stay resumable, and report `closed`. The agent is ended then, or after 3 s without it.
   */
  close?(): void;
}

/** An agent's program, for {@link ConnectContext.spawn}. */
export interface Launch {
  command: string;
  args: string[];
  /** Merged over the session's environment. */
  env?: Environment;
  /** See {@link Connection.folders}. */
  folders?: string[];
  /** How to install the agent, for the error when it is missing. */
  install?: string;
  /** All of its stdin, which is then closed. For a program that reads to the end before it works. */
  input?: string;
  /**
   * Gets the process's lines and its `exit` in place of the session, which then goes on without it. Pass on to
   * {@link ConnectContext.receive} what the decoder should see. For one process a turn, or an agent that is a server.
   */
  receive?(signal: Signal): void;
}

/** What an adapter gets to reach its agent with. */
export interface ConnectContext extends SessionContext {
  readonly cwd: string;
  readonly options: AgentOptions;
  /** The session's whole environment. Never put it in a fact or a line. */
  readonly env: Environment;
  readonly host: Host;
  /** Aborts when the session has closed, or opening it was given up. */
  readonly signal?: AbortSignal;
  /** Connects to a child process over stdio. Most adapters return this as it is. It is ended if `connect` fails. */
  spawn(launch: Launch): Promise<Connection>;
  /** For a connection of your own: reports a line from the agent, and at last its `exit`. */
  receive(signal: Signal): void;
}

/** Lines in, frames out, and close. */
export interface Connection {
  /** The command line, for a recording's header. */
  readonly argv?: string[];
  readonly pid?: number;
  /** The agent's own folders. A `watch` fact for a file outside them is refused, through links too. */
  readonly folders?: string[];
  /** A throw, or a rejection of the promise that it may return, closes the session with that cause. */
  write(line: string): void;
  /** Does the I/O that the decoder asked for, and gives the lines to write back. */
  serve?(request: unknown): Promise<string[]>;
  /** Ends the agent and all that it started. Called once, after an `exit` too. */
  close(): Promise<void>;
}

/** One agent, as turnwise drives it. */
export interface Adapter {
  /** The version of this contract. */
  readonly contract: 1;
  /** The agent's name, such as the value of `--agent`. */
  readonly name: string;
  /** The name of the wire format, by which a recording finds its decoder. */
  readonly protocol: string;
  /** The adapter's own options that change how frames are read. They go into a recording's header. */
  readonly options?: Record<string, unknown>;
  /** All that the agent may be able to do. An `info` fact narrows it for one session. */
  readonly capabilities: readonly Capability[];
  /**
   * What the agent does by its own mechanism. The runtime supplies the rest: tools as an entry of `mcpServers` named
   * `app`, and an output schema and context as text parts of the prompt.
   */
  readonly native?: readonly ("tools" | "output" | "context")[];
  /**
   * The kinds of call that the agent can be made to show before they run, whatever its mode and settings, as a
   * `policy.check` or as an approval. An `info` fact narrows it for one session.
   */
  readonly policyKinds?: readonly CallKind[];
  connect(context: ConnectContext): Promise<Connection>;
  createDecoder(context: DecoderContext): Decoder;
}
