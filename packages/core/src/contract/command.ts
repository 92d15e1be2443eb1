import type { PromptPart } from "../model/item.ts";
import type { Answer, RequestOption } from "../model/request.ts";
import type { Turn } from "../model/thread.ts";

/**
 * What the app asks of the agent. `id` is a fresh UUID, fit for use on the wire. The runtime has already checked the
 * capability and the arguments.
 */
export type Command = { id: string } & (
  | /** Begin the handshake, which ends in a `ready` or `fatal` fact. */ { type: "start" }
  /** Sent only while the root is between turns. */
  | { type: "prompt"; parts: PromptPart[] }
  /** Sent while a root turn runs, to join it. */
  | { type: "steer"; parts: PromptPart[] }
  /** Sent while a root turn runs. It is over when that turn ends. */
  | { type: "interrupt" }
  /** `request` is the id of the `request` fact. */
  | ({ type: "answer"; request: string; option: RequestOption } & Omit<Answer, "optionId">)
  // Each of the rest waits for a `reply` fact with its id.
  | { type: "setOption"; option: string; value: string | boolean }
  /** Stop one subagent or background command. `item` is the id of its `item` fact. */
  | { type: "stop"; item: string }
  | { type: "compact"; instructions?: string }
  /** Forget these turns, which are the root's last. Report a `rewind` fact before the reply. */
  | { type: "rewind"; turns: Turn[] }
  /** The reply's value is an array of {@link AgentSession}. */
  | { type: "listSessions" }
);

/** The command of one type, such as `CommandOf<"answer">`. */
export type CommandOf<Type extends Command["type"]> = Extract<Command, { type: Type }>;

/** A conversation that the agent itself has kept. */
export interface AgentSession {
  resumeToken: string;
  cwd?: string;
  title?: string;
  updatedAt?: number;
}
