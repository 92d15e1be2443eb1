import type { AgentOptions } from "../model/options.ts";
import type { Capability } from "../model/session.ts";
import type { Command } from "./command.ts";
import type { Fact } from "./fact.ts";
import type { Frame, Signal } from "./frame.ts";
import type { Environment, Host } from "./host.ts";

/** What a decoder is told, and its only ways to act. */
export interface DecoderContext {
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
}

/** What an adapter gets to reach its agent with. */
export interface ConnectContext {
  readonly cwd: string;
  readonly options: AgentOptions;
  /** The session's whole environment. Never put it in a fact or a line. */
  readonly env: Environment;
  readonly host: Host;
  /** Connects to a child process over stdio. Most adapters return this as it is. */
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
  connect(context: ConnectContext): Promise<Connection>;
  createDecoder(context: DecoderContext): Decoder;
}
