import type { PromptPart } from "../model/item.ts";
import type { JsonSchema } from "../model/json.ts";
import type { Answer, RequestOption } from "../model/request.ts";
import type { Turn } from "../model/thread.ts";

/**
 * What the app asks of the agent. `id` is a fresh UUID, fit for use on the wire. The runtime has already checked the
 * capability and the arguments. It sends `compact` and `rewind` only between turns, and nothing but an `answer`, `stop`,
 * `interrupt` or `listSessions` until they are replied to. It sends no prompt while a `setOption` waits for its reply.
 */
export type Command = { id: string } & (
  | /** Begin the handshake, which ends in a `ready` or `fatal` fact. */ { type: "start" }
  /** Sent only while the root is between turns. */
  | {
      type: "prompt";
      parts: PromptPart[];
      /**
       * Only for an adapter whose `native` has `output`. Have the agent answer in this JSON Schema. Where it can't take
       * this one, send `instructions` as a last text part. The runtime checks the turn's last message either way.
       */
      output?: { schema: JsonSchema; instructions: string };
      /** Only for an adapter whose `native` has `context`. Text that the model must see first, but not as a prompt. */
      context?: string;
    }
  /** Sent while a root turn runs, to join it. */
  | { type: "steer"; parts: PromptPart[] }
  /** Sent while a root turn runs. It is over when that turn ends. */
  | { type: "interrupt" }
  /** `request` is the id of the `request` fact. */
  | ({ type: "answer"; request: string; option: RequestOption } & Omit<Answer, "optionId" | "user">)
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

/** The runtime's answer to a `tool.call` or `policy.check` fact, whose id it has. */
export type Response = { id: string } & (
  | { type: "tool.result"; content: PromptPart[]; isError: boolean }
  /** With no `deny`, run the call and don't ask again. With one, don't run it, and tell the model that reason. */
  | { type: "policy.verdict"; deny?: string; updatedInput?: unknown }
);

/** A conversation that the agent itself has kept. */
export interface AgentSession {
  resumeToken: string;
  cwd?: string;
  title?: string;
  updatedAt?: number;
}
