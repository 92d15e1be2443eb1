import type { LocalSession, SessionOptions } from "@turnwise/core/node";
import type { AgentTools } from "@turnwise/testkit";
import type { Responder } from "./responder.ts";

/** An agent that sequences are played against, one at a time. */
export interface Target extends AsyncDisposable {
  readonly responder: Responder;
  /** Values of the `model` option. The part after the last slash is in the name that the model's requests have. */
  readonly models: string[];
  /** How long anything may take before it counts as hung. */
  readonly patienceMs: number;
  open(options: SessionOptions): Promise<LocalSession>;
  /** Ends the session's agent with no warning. */
  kill(session: LocalSession): void;
  /** The agents that are alive, and all that they started. */
  processes(): string[];
  /** Lets about this many milliseconds pass. */
  pause(ms: number): Promise<void>;
}

/** How the model has a target's agent do things. */
export interface TargetTools extends AgentTools {
  /** A command that runs until the next `release`. */
  waitingCommand(): string;
  release(): void;
}
