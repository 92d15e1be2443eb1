import type { AgentSession } from "../contract/command.ts";
import type { Schema } from "../contract/schema.ts";
import type { SessionEvent } from "../model/event.ts";
import type { PromptPart } from "../model/item.ts";
import type { Answer } from "../model/request.ts";
import type { Snapshot } from "../model/session.ts";
import type { Turn } from "../model/thread.ts";
import type { Listener, SessionState } from "../state/state.ts";

/** Text, or text and images. */
export type Prompt = string | PromptPart[];

/** Options of one prompt or steer. */
export interface PromptOptions {
  /** The id that the prompt has in the queue and as a user item. It must be new, or an unsent prompt's. */
  id?: string;
  /** Withdraws the prompt while it is queued, and interrupts its turn after that. */
  signal?: AbortSignal;
  /** The turn's answer must be JSON in this schema, and is then its `output`. Not for a steer. */
  output?: Schema;
}

/** The turn that a prompt resolves with. `output` is there if the prompt had a schema and the turn completed. */
export type TypedTurn<Output = unknown> = Turn & { readonly text: string; output?: Output };

/** Options of `interrupt`. */
export interface InterruptOptions {
  /** Stop only this turn. If it has ended already, nothing happens. */
  turnId?: string;
}

/** Anything whose events can be followed: a live session, a stored one, one over HTTP. Bridges and hooks take this. */
export interface SessionSource {
  /** Always up to date with the last event that was delivered. */
  readonly state: SessionState;
}

/**
 * A conversation with an agent, in this process or over HTTP. Every method rejects with a `TurnwiseError`:
 * `unsupported` where the agent lacks the capability, `session_closed` once it is too late.
 */
export interface Session extends SessionSource, AsyncIterable<SessionEvent>, AsyncDisposable {
  readonly id: string;
  snapshot(): Snapshot;
  /** Calls `listener` with each later event, and returns the way to stop. Iterating the session gives the same events. */
  subscribe(listener: Listener): () => void;
  /**
   * Queues a prompt, which opens a turn of its own when the agent is free. Resolves when that turn ends, whatever its
   * status, and rejects only when no turn took the prompt.
   */
  prompt(prompt: Prompt, options?: PromptOptions): Promise<Turn>;
  /** Like `prompt`, but joins the running turn if there is one. */
  steer(prompt: Prompt, options?: PromptOptions): Promise<Turn>;
  /** Takes a prompt out of the queue, and its `prompt()` rejects with `aborted`. It also drops an unsent prompt. */
  withdraw(promptId: string): Promise<void>;
  /** Stops the running turn, and resolves when it has ended. Background work and the queue go on. */
  interrupt(options?: InterruptOptions): Promise<void>;
  /** Settles a pending request. A late or second answer rejects with `not_found`. */
  answer(requestId: string, answer: Answer): Promise<void>;
  /** Changes one of `info.configOptions`. */
  setOption(id: string, value: string | boolean): Promise<void>;
  /** Stops one subagent or background command. */
  stop(itemId: string): Promise<void>;
  /** Has the agent summarize the conversation to free context, after the prompts that were made before. */
  compact(instructions?: string): Promise<void>;
  /** Makes the agent forget this root turn and all after it. Files stay as they are. The session must be idle. */
  rewind(turnId: string): Promise<void>;
  /** The conversations that the agent itself has kept. */
  listAgentSessions(): Promise<AgentSession[]>;
  /** Gives the session a title, which the agent's own then doesn't replace. */
  rename?(title: string): Promise<void>;
  /** Closes the session and sets `info.asleep`. It is a `conflict` while anything runs or waits. */
  sleep?(): Promise<void>;
  /** Resolves when nothing runs and nothing is due, background work included, or when the session has closed. */
  idle(): Promise<void>;
  /** Ends the agent and its process tree. What still runs is interrupted. Safe to call twice. */
  close(): Promise<void>;
}
