import * as z from "zod";
import { failureSchema } from "./errors.ts";
import { endStatusSchema, itemPatchSchema, itemSchema } from "./item.ts";
import { outcomeSchema, requestSchema } from "./request.ts";
import { diagnosticSchema, queuedPromptSchema, sessionInfoSchema } from "./session.ts";
import { turnDetailSchema, turnEndSchema, turnNotesSchema, turnSchema } from "./thread.ts";

const stamp = { seq: z.number().int(), at: z.number() };
const inTurn = { ...stamp, threadId: z.string(), turnId: z.string() };
const onItem = { ...inTurn, itemId: z.string() };

/** Checks a {@link SessionEvent}. */
export const eventSchema = z.discriminatedUnion("type", [
  /** The first event, which also adds the root thread. It comes again when a stored session is resumed. */
  z.object({
    type: z.literal("session.opened"),
    ...stamp,
    info: sessionInfoSchema,
    /** Another conversation with an agent begins here, so `info` replaces the earlier one and is not merged over it. */
    handOver: z.boolean().optional(),
  }),
  z.object({ type: z.literal("session.updated"), ...stamp, patch: sessionInfoSchema.partial() }),
  /** Work began, or all of it ended, background work and queued prompts included. */
  z.object({ type: z.literal("session.activity"), ...stamp, idle: z.boolean() }),
  /** Everything has ended before this comes. */
  z.object({ type: z.literal("session.closed"), ...stamp, error: failureSchema.optional() }),

  /** Follows the `item.started` of the subagent that owns the thread. */
  z.object({ type: z.literal("thread.added"), ...stamp, threadId: z.string(), parentItemId: z.string() }),

  z.object({ type: z.literal("turn.started"), ...inTurn, origin: turnSchema.shape.origin }),
  /** Detail, before or after the end. `status` is there only when late news corrects how the turn ended. */
  z.object({
    type: z.literal("turn.updated"),
    ...inTurn,
    patch: turnDetailSchema.extend({
      ...turnNotesSchema.shape,
      status: turnEndSchema.optional(),
      endedAt: z.number().optional(),
    }),
  }),
  z.object({ type: z.literal("turn.ended"), ...inTurn, status: turnEndSchema }),
  /** The thread's last turns are gone, with their items and the threads of their subagents. */
  z.object({ type: z.literal("turns.rewound"), ...stamp, threadId: z.string(), turnIds: z.array(z.string()) }),

  /** The item is `running`. It goes last in its turn, which may have ended, unless `before` names a later item. */
  z.object({ type: z.literal("item.started"), ...onItem, item: itemSchema, before: z.string().optional() }),
  /** Append `text` to the field, then remove `drop` UTF-16 units from its start. */
  z.object({
    type: z.literal("item.delta"),
    ...onItem,
    field: z.enum(["text", "output", "stderr"]),
    text: z.string(),
    drop: z.number().int().optional(),
  }),
  /** Replace these fields, before or after the end. `status: "running"` means that a subagent runs again. */
  z.object({ type: z.literal("item.updated"), ...onItem, patch: itemPatchSchema }),
  z.object({ type: z.literal("item.ended"), ...onItem, status: endStatusSchema }),

  z.object({ type: z.literal("request.opened"), ...stamp, request: requestSchema }),
  z.object({ type: z.literal("request.updated"), ...stamp, request: requestSchema }),
  z.object({
    type: z.literal("request.closed"),
    ...stamp,
    requestId: z.string(),
    outcome: outcomeSchema,
    /** Who answered, if the answer named them. */
    user: z.string().optional(),
  }),

  z.object({ type: z.literal("prompt.queued"), ...stamp, prompt: queuedPromptSchema }),
  /** A steer was written to the agent, which has not taken it into its turn yet. */
  z.object({ type: z.literal("prompt.held"), ...stamp, promptId: z.string() }),
  /** The prompt leaves the queue, or the unsent ones. Either `turnId` took it, or `error` says why no turn did. */
  z.object({
    type: z.literal("prompt.dequeued"),
    ...stamp,
    promptId: z.string(),
    turnId: z.string().optional(),
    error: failureSchema.optional(),
    /** The app did not withdraw it, so it is kept among the unsent prompts. */
    unsent: z.boolean().optional(),
  }),

  z.object({ type: z.literal("diagnostic"), ...stamp, diagnostic: diagnosticSchema }),
]);

/** One change to a session. `seq` counts from 1 with no gap. Ignore a `type` that you don't know. */
export type SessionEvent = z.infer<typeof eventSchema>;
/** The event of one type, such as `EventOf<"item.delta">`. */
export type EventOf<Type extends SessionEvent["type"]> = Extract<SessionEvent, { type: Type }>;
/** An event before the log has given it a number and a time. */
export type Unstamped = { [Type in SessionEvent["type"]]: Omit<EventOf<Type>, "seq" | "at"> }[SessionEvent["type"]];
