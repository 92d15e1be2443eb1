/**
 * What a decoder can say. These comments are the specification.
 *
 * Facts may be late, repeated or out of order: one that names an item, thread or turn that the machine has not met
 * waits until it has. All ids are the adapter's own and opaque. An item's id is unique within the session. A child
 * thread is named by its subagent item's id, or by that item's `alias`; a fact with no `thread` is about the root.
 * A field that is left out or `undefined` stays as it was.
 */
import * as z from "zod";
import { failureSchema } from "../model/errors.ts";
import { endStatusSchema, imageSchema, itemFields, sharedFields } from "../model/item.ts";
import { outcomeSchema, requestFields } from "../model/request.ts";
import { runtimeInfoSchema, sessionInfoSchema } from "../model/session.ts";
import { turnDetailSchema, turnEndSchema, usageSchema } from "../model/thread.ts";

const id = z.string();

const NOT_REPORTED = Object.fromEntries(["agent", ...Object.keys(runtimeInfoSchema.shape)].map((key) => [key, true]));
export const reportedInfoSchema = sessionInfoSchema
  .omit(NOT_REPORTED as Record<"agent" | keyof typeof runtimeInfoSchema.shape, true>)
  .partial();

const inTurn = {
  thread: id.optional(),
  /** A root turn's `id`, or a subagent's `run`. The default is the running turn, or else the last one. */
  turn: id.optional(),
};

/** Where a new item goes. Ignored once the item exists. */
const place = {
  ...inTurn,
  /**
   * The item or prompt that directly precedes this one, or `null` for the first of its turn. Give it from a feed that
   * has every item but may lag behind another. Without it the item goes last.
   */
  after: id.nullable().optional(),
};

const ending = {
  /**
   * The status stands although the host cancelled the turn, because this agent never reports a call that it gave up as
   * if it had finished. A command needs no such word: its exit code says it.
   */
  survived: z.boolean().optional(),
  /** The `marker` that will be the last thing in the item's feeds. Without it, the end waits for them to go quiet. */
  until: id.optional(),
  /** Which run of a subagent this is about. A repeated end of an earlier run then can't end a later one. */
  run: id.optional(),
};

const item = {
  type: z.literal("item"),
  id,
  ...place,
  ...sharedFields,
  /** Also ends the item, as `item.end` would. */
  status: endStatusSchema.optional(),
  ...ending,
};

const { command, subagent } = itemFields;

/** Starts an item, or updates the given fields of one. An item keeps the kind that it started with. */
const itemFactSchema = z.discriminatedUnion("kind", [
  /** For a child's task. What the host sent comes through `prompt.sent`. */
  z.object({ ...item, kind: z.literal("user"), ...itemFields.user.partial().shape }),
  /** `text` is the whole text, and replaces what was streamed. Of two that came with a status, the longer stays. */
  z.object({ ...item, kind: z.enum(["assistant", "reasoning"]), ...itemFields.assistant.partial().shape }),
  z.object({
    ...item,
    kind: z.literal("command"),
    ...command.pick({ command: true, background: true, cwd: true, description: true }).partial().shape,
  }),
  z.object({ ...item, kind: z.literal("fileChange"), ...itemFields.fileChange.partial().shape }),
  /** Also opens the child's thread and its first turn, which `run` names. A launch acknowledgement is not a status. */
  z.object({
    ...item,
    kind: z.literal("subagent"),
    ...subagent.omit({ threadId: true }).partial().shape,
    /** A second name for the child's thread, such as the child's own id. It may come late. */
    alias: id.optional(),
  }),
  z.object({ ...item, kind: z.literal("tool"), ...itemFields.tool.partial().shape }),
  z.object({ ...item, kind: z.literal("plan"), ...itemFields.plan.partial().shape }),
  z.object({ ...item, kind: z.literal("compaction"), ...itemFields.compaction.partial().shape }),
  /** A notice ends as it starts. One that precedes every turn joins the first. */
  z.object({ ...item, kind: z.literal("notice"), ...itemFields.notice.partial().shape }),
]);

const prompt = { id, text: z.string(), attachments: z.array(imageSchema).optional() };

export const factSchemas = {
  /** The handshake is over, and prompts may be sent. Report the session's capabilities first, if they vary. */
  ready: z.object({ type: z.literal("ready") }),
  /** Replaces the given fields of the session's info. */
  info: z.object({ type: z.literal("info"), ...reportedInfoSchema.shape }),
  /** The session can't go on. It closes with this error, and the agent is ended. */
  fatal: z.object({ type: z.literal("fatal"), error: failureSchema }),
  /** What `Decoder.close` began is done, and the agent may be ended. */
  closed: z.object({ type: z.literal("closed") }),
  /** Something in this frame was not understood. The machine adds the frame's number and line. */
  diagnostic: z.object({ type: z.literal("diagnostic"), code: z.string(), message: z.string() }),
  /** Settles the app's command of this id. An id that nobody waits for is ignored. */
  reply: z.object({ type: z.literal("reply"), id, error: failureSchema.optional(), value: z.unknown().optional() }),
  /** Brackets earlier turns that the agent replays. A session that already holds them drops what is in between. */
  history: z.object({ type: z.literal("history"), replaying: z.boolean() }),
  /** Dates the facts that follow, in milliseconds since the epoch, until the next frame. For history. */
  time: z.object({ type: z.literal("time"), at: z.number() }),

  /** Report it from the `in` frame of each prompt or steer, before anything else about that prompt. */
  "prompt.sent": z.object({ type: z.literal("prompt.sent"), ...prompt }),
  /** The agent began on the prompt. It becomes a user item in the running turn, or else opens a turn of its own. */
  "prompt.taken": z.object({ type: z.literal("prompt.taken"), id }),
  /** No turn will take the prompt, and the agent doesn't hold it. It stays as unsent. Ignored if a turn has taken it. */
  "prompt.refused": z.object({ type: z.literal("prompt.refused"), id, error: failureSchema }),
  /**
   * The resumed agent lacks this user item of `previous.turns`, whose id this is. The prompt goes back among the unsent
   * ones, and if it opened the last turn, that turn is removed and its steers are unsent too. Report the latest turn first.
   */
  "prompt.lost": z.object({ type: z.literal("prompt.lost"), id }),
  /** The resumed agent holds this prompt of `previous.unsent`, whose id this is. It gets an interrupted turn. */
  "prompt.found": z.object({ type: z.literal("prompt.found"), id, checkpoint: z.string().optional() }),

  /**
   * Opens a root turn. If one is running that has no `id` yet, this names it instead; one with another `id` is
   * interrupted. An `id` that was seen before opens nothing.
   */
  "turn.start": z.object({ type: z.literal("turn.start"), id: id.optional(), origin: z.enum(["user", "agent"]) }),
  /** Detail of a turn in any thread, at any time. `usage` here is the turn's total, and outranks `usage` facts. */
  turn: z.object({ type: z.literal("turn"), ...inTurn, ...turnDetailSchema.shape }),
  /** Ends a root turn. Give its `id` where there is one, so that a stale end can't close a newer turn. */
  "turn.end": z.object({
    type: z.literal("turn.end"),
    id: id.optional(),
    status: turnEndSchema,
    ...turnDetailSchema.shape,
  }),
  /**
   * What one model call spent. A turn's usage is the sum over `id`s, each counted once, at its largest. Report it as
   * soon as it is known, since budgets are checked then. `model` defaults to the turn's.
   */
  usage: z.object({ type: z.literal("usage"), ...inTurn, id, usage: usageSchema, model: z.string().optional() }),
  /** Report it from the `in` frame of an interrupt. The running root turn and its calls will end as interrupted. */
  cancel: z.object({ type: z.literal("cancel") }),
  /** The agent is about to start a turn by itself. The session is not idle until it has, or `withinMs` have passed. */
  due: z.object({ type: z.literal("due"), withinMs: z.number().min(0).max(60_000) }),
  /** The agent forgot the root's last `count` turns, or all from the one with this `checkpoint` on. */
  rewind: z.object({
    type: z.literal("rewind"),
    count: z.number().int().min(0).optional(),
    checkpoint: z.string().optional(),
  }),

  item: itemFactSchema,
  /** More of a message, which this starts if need be. Ignored once the message's own end has been reported. */
  text: z.object({
    type: z.literal("text"),
    id,
    ...place,
    kind: z.enum(["assistant", "reasoning"]),
    delta: z.string(),
  }),
  /**
   * A piece of a command's output, with the agent's own wrappers (footers, placeholders, fences) removed. A `tool`
   * item takes only an `append`.
   */
  output: z.object({
    type: z.literal("output"),
    id,
    /** More output; all of it so far; or the final stdout, after which only a longer final one counts. */
    mode: z.enum(["append", "view", "final"]),
    /** A list is the agent's content blocks, which are joined with nothing between them. */
    text: z.union([z.string(), z.array(z.string())]),
    /** The output may begin with `$ <command>`. Leave the echo in: the machine removes it, once. */
    echo: z.boolean().optional(),
    /** Only where the agent keeps stderr apart. */
    stderr: z.boolean().optional(),
    /** The agent cut this output. */
    truncated: z.boolean().optional(),
  }),
  /** A command's exit code. `terminal` beats `field`, which beats `text`. It sets the status, but ends nothing. */
  exit: z.object({
    type: z.literal("exit"),
    id,
    code: z.number().int(),
    source: z.enum(["terminal", "field", "text"]),
  }),
  /**
   * The item is over. If it has feeds, the end is held until they are drained. Of differing reports, `declined` beats
   * `interrupted`, then `failed`, then `completed`.
   */
  "item.end": z.object({
    type: z.literal("item.end"),
    id,
    status: endStatusSchema,
    error: z.string().optional(),
    ...ending,
  }),
  /** A subagent was given more work: its item runs again, in a new turn named `run`. A known `run` does nothing. */
  rerun: z.object({ type: z.literal("rerun"), id, run: id }),
  /** This file is a feed of the item. The host follows it and reports its lines as frames, each once. */
  watch: z.object({ type: z.literal("watch"), id, path: z.string() }),
  /** This point of the item's feeds has been seen, with all that comes before it. See `until`. */
  marker: z.object({ type: z.literal("marker"), id, marker: id }),

  /** The agent asks. Repeat it to add `item`. The request belongs to its item's thread, or else to `thread`. */
  request: z.object({ type: z.literal("request"), id, thread: id.optional(), item: id.optional(), ...requestFields }),
  /**
   * Report it from the `in` frame of an answer, or when the agent withdraws the request (`cancelled`). Whatever the
   * agent says later, the item is then `declined` if denied and `interrupted` if cancelled.
   */
  "request.end": z.object({
    type: z.literal("request.end"),
    id,
    outcome: outcomeSchema,
    /** A denial's reason, and a question's answers by its id, where the line holds them. They go on the item. */
    message: z.string().optional(),
    answers: z.record(z.string(), z.array(z.string())).optional(),
  }),

  /**
   * The agent calls one of the app's tools, and waits for a `tool.result`. `item` is the call's `tool` item, which has
   * the tool's plain name and the server `app`. A replay runs nothing.
   */
  "tool.call": z.object({
    type: z.literal("tool.call"),
    id,
    name: z.string(),
    input: z.unknown(),
    item: id.optional(),
  }),
  /**
   * The agent is about to make the call that this item shows, and waits for a `policy.verdict`. Report the item first,
   * with all that it will do: its command, its changes, or its `reads`, `fetches` and `input`.
   */
  "policy.check": z.object({ type: z.literal("policy.check"), id, item: id }),
  /** The agent no longer waits for the `tool.call` or `policy.check` of this id. */
  withdrawn: z.object({ type: z.literal("withdrawn"), id }),
};

/** The fact of one type, such as `FactOf<"output">`. */
export type FactOf<Type extends keyof typeof factSchemas> = z.infer<(typeof factSchemas)[Type]>;
/** One thing that a frame means. */
export type Fact = FactOf<keyof typeof factSchemas>;
