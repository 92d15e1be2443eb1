import * as z from "zod";
import { extrasSchema, opaqueSchema } from "./json.ts";

export const endStatusSchema = z.enum(["completed", "failed", "declined", "interrupted"]);
export type EndStatus = z.infer<typeof endStatusSchema>;
/** Where an item stands. It leaves `running` once. */
export type ItemStatus = "running" | EndStatus;

export const imageSchema = z.object({ type: z.literal("image"), mediaType: z.string(), data: z.string() });
/** An image in a prompt. `data` is base64. */
export type ImagePart = z.infer<typeof imageSchema>;

/** Checks a {@link PromptPart}. */
export const promptPartSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  imageSchema,
]);
/** One piece of a prompt. */
export type PromptPart = z.infer<typeof promptPartSchema>;

const fileChangeSchema = z.object({
  path: z.string(),
  operation: z.enum(["add", "update", "delete", "move"]).optional(),
  /** Where a moved file went. */
  movedTo: z.string().optional(),
  /** A unified diff. */
  diff: z.string().optional(),
});
/** What happened to one file. */
export type FileChange = z.infer<typeof fileChangeSchema>;

const planStepSchema = z.object({ text: z.string(), status: z.enum(["pending", "running", "completed"]) });
/** One entry of a to-do list. */
export type PlanStep = z.infer<typeof planStepSchema>;

const citationSchema = z.object({
  url: z.string().optional(),
  title: z.string().optional(),
  /** The words that are cited. */
  text: z.string().optional(),
});
/** A source that a message or a result names. */
export type Citation = z.infer<typeof citationSchema>;

const verdictSchema = z.object({
  decision: z.enum(["allow", "deny"]),
  /** `policy`, or `app` for an answer to an approval. */
  by: z.enum(["policy", "app"]),
  /** The `user` of that answer. */
  user: z.string().optional(),
  reason: z.string().optional(),
});

/** The fields of each kind of item, apart from those that all share. */
export const itemFields = {
  user: z.object({ text: z.string(), attachments: z.array(imageSchema).optional() }),
  assistant: z.object({
    text: z.string(),
    /** A note on how the work is going, and not an answer. */
    progress: z.boolean().optional(),
    citations: z.array(citationSchema).optional(),
  }),
  reasoning: z.object({ text: z.string() }),
  command: z.object({
    command: z.string(),
    /** What the command printed and nothing else. Includes stderr unless the agent keeps that apart. */
    output: z.string(),
    stderr: z.string().optional(),
    /** `null` where the agent doesn't tell. */
    exitCode: z.number().int().nullable(),
    /** Part of the output was cut, by turnwise or by the agent. */
    truncated: z.boolean(),
    background: z.boolean(),
    cwd: z.string().optional(),
    description: z.string().optional(),
  }),
  fileChange: z.object({
    changes: z.array(fileChangeSchema),
    /** The changes are held for review, and the files are as they were. */
    staged: z.boolean().optional(),
  }),
  subagent: z.object({
    description: z.string(),
    background: z.boolean(),
    threadId: z.string(),
    /** The child's report. It can arrive after the item has ended. */
    summary: z.string().optional(),
    agentType: z.string().optional(),
  }),
  tool: z.object({
    name: z.string(),
    /** The MCP server that offers the tool. */
    server: z.string().optional(),
    title: z.string().optional(),
    input: opaqueSchema.optional(),
    /** The result's text. A result of any other shape is here as JSON. */
    output: z.string().optional(),
    /** The images in the result. */
    images: z.array(imageSchema).optional(),
    citations: z.array(citationSchema).optional(),
    background: z.boolean().optional(),
    /** The files that the call reads, or the folders that it lists or searches. A relative path is below `cwd`. */
    reads: z.array(z.string()).optional(),
    /** The URLs that the call fetches. Empty for a web search. */
    fetches: z.array(z.string()).optional(),
    /** What the call asked a person, and what they answered. A secret answer is left out. */
    questions: z.array(z.object({ text: z.string(), answers: z.array(z.string()).optional() })).optional(),
  }),
  plan: z.object({
    steps: z.array(planStepSchema),
    /** A plan in prose, as Markdown. */
    text: z.string().optional(),
  }),
  compaction: z.object({
    trigger: z.enum(["manual", "auto"]).optional(),
    tokensBefore: z.number().optional(),
    tokensAfter: z.number().optional(),
    summary: z.string().optional(),
  }),
  notice: z.object({ level: z.enum(["info", "warning", "error"]), text: z.string(), code: z.string().optional() }),
};

export const sharedFields = {
  /** Why the item failed or was declined. */
  error: z.string().optional(),
  /** The agent will never report this item's end, so don't draw a spinner. `idle()` doesn't wait for it. */
  untracked: z.boolean().optional(),
  /** The call has ended, and the agent doesn't tell whether it worked. Don't draw it as a success. */
  resultUnknown: z.boolean().optional(),
  /** The call ran with other input than the item shows, as when one of the agent's hooks rewrote it. */
  inputChanged: z.boolean().optional(),
  /** The agent took this item back, and a later one stands in its place. */
  superseded: z.boolean().optional(),
  extras: extrasSchema.optional(),
};

const base = {
  /** Unique within the session. */
  id: z.string(),
  status: z.enum(["running", ...endStatusSchema.options]),
  /** Milliseconds since the epoch, like every time in the model. */
  startedAt: z.number(),
  endedAt: z.number().optional(),
  /** What a policy decided, or the app where the session has a policy or the answer has a reason or a user. */
  verdict: verdictSchema.optional(),
  ...sharedFields,
};

const itemDefinition = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("user"), ...base, ...itemFields.user.shape }),
  z.object({ kind: z.literal("assistant"), ...base, ...itemFields.assistant.shape }),
  z.object({ kind: z.literal("reasoning"), ...base, ...itemFields.reasoning.shape }),
  z.object({ kind: z.literal("command"), ...base, ...itemFields.command.shape }),
  z.object({ kind: z.literal("fileChange"), ...base, ...itemFields.fileChange.shape }),
  z.object({ kind: z.literal("subagent"), ...base, ...itemFields.subagent.shape }),
  z.object({ kind: z.literal("tool"), ...base, ...itemFields.tool.shape }),
  z.object({ kind: z.literal("plan"), ...base, ...itemFields.plan.shape }),
  z.object({ kind: z.literal("compaction"), ...base, ...itemFields.compaction.shape }),
  z.object({ kind: z.literal("notice"), ...base, ...itemFields.notice.shape }),
]);
type ItemSchemaType = typeof itemDefinition;
/** The type of {@link itemSchema}. With a name, it is not repeated in the declaration of each schema that holds it. */
export interface ItemSchema extends ItemSchemaType {}
/** Checks an {@link Item}. */
export const itemSchema: ItemSchema = itemDefinition;

/** One thing said or done in a turn. Ignore a `kind` that you don't know. */
export type Item = z.infer<typeof itemSchema>;
/** The item of one kind, such as `ItemOf<"command">`. */
export type ItemOf<Kind extends Item["kind"]> = Extract<Item, { kind: Kind }>;

export const itemPatchSchema = z
  .object({
    status: base.status,
    endedAt: base.endedAt,
    verdict: base.verdict,
    ...sharedFields,
    ...Object.assign({}, ...Object.values(itemFields).map((fields) => fields.shape)),
  })
  .partial() as unknown as z.ZodType<ItemPatch>;

type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;
/** The fields of an item that changed, each with its whole new value. */
export type ItemPatch = Intersection<
  { [Kind in Item["kind"]]: Partial<Omit<ItemOf<Kind>, "id" | "kind" | "startedAt">> }[Item["kind"]]
>;

/** The kinds of item that show a call of a tool. */
export const CALL_ITEMS: ReadonlySet<Item["kind"]> = new Set(["command", "fileChange", "subagent", "tool"]);
