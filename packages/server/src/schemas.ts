/** What crosses the wire. Requests are checked with these, and the OpenAPI document is made from them. */
import { type JsonSchema, promptPartSchema, snapshotSchema } from "@turnwise/core";
import type { ListOptions, SessionSummary as StoredSummary } from "@turnwise/core/store";
import * as z from "zod";

const MAX_LABELS = 32;
const MAX_SCHEMA_LENGTH = 64 * 1024;
const MAX_SUBSCRIPTIONS = 1000;
const MAX_LISTS = 100;

/** The label under which a session keeps how much of the end of its instructions is the client's. */
export const INSTRUCTIONS_LABEL = "turnwise.instructions";

const info = snapshotSchema.shape.info.shape;

/** A model or mode can end up among an agent's arguments, where it must not pass for a flag. */
const name = z
  .string()
  .regex(/^[^-\s\p{Cc}][^\p{Cc}]{0,199}$/u, "must be a name of up to 200 characters, not starting with -");
const prose = z.string().refine((text) => !text.includes("\0"), "must not hold a NUL");
const pageSize = z.coerce.number().int().min(1).max(1000).optional();
const seq = z.number().int().describe("The session's events up to this one show the effect.");

export const idSchema = z
  .string()
  .regex(/^[^\p{Cc}]{1,200}$/u, "must be 1 to 200 characters, none a control character");

const title = prose.min(1, "must not be empty").max(1000, "must be at most 1,000 characters");
const metadata = z
  .record(z.string().max(256), z.string().max(4096))
  .refine((labels) => Object.keys(labels).length <= MAX_LABELS, `must have at most ${MAX_LABELS} entries`);
const agent = z.string().max(200).describe("The name of one of the server's agents.");
const cwd = prose
  .min(1, "must not be empty")
  .max(4096)
  .optional()
  .describe("In one of the server's directories. Relative to the first.");
const prompt = z.union([z.string(), z.array(promptPartSchema)], "must be text, or an array of text and image parts");
const output = (z.record(z.string(), z.unknown()) as z.ZodType<JsonSchema>)
  .refine(isSmall, "must be a JSON Schema of at most 64 kB")
  .optional()
  .describe("A JSON Schema that the turn's answer must fit. The checked answer is the turn's `output`.");

function isSmall(schema: JsonSchema): boolean {
  try {
    return JSON.stringify(schema).length <= MAX_SCHEMA_LENGTH;
  } catch {
    // It is nested too deeply to be written out.
    return false;
  }
}

export const choicesSchema = z.strictObject({
  model: name.optional(),
  mode: name.optional(),
  instructions: prose.max(64 * 1024).optional(),
  reasoning: z.boolean().optional(),
  settings: z.literal("none").optional().describe("Leaves out the user's and the repository's settings for the agent."),
  literalPrompts: z.literal(true).optional(),
  budget: info.budget.describe("Where the operator has a limit too, the lower one holds."),
});
export type Choices = z.infer<typeof choicesSchema>;

export const createSchema = choicesSchema
  .extend({
    agent,
    cwd,
    title: title.optional(),
    metadata: metadata.optional(),
    prompt: prompt.optional().describe("The first prompt, which is queued even if the caller goes away meanwhile."),
    promptId: idSchema.optional(),
    output,
  })
  .refine(
    (body) => body.prompt !== undefined || !(body.output || body.promptId),
    "`output` and `promptId` need a `prompt`",
  );
export const forkSchema = choicesSchema
  .extend({ agent: agent.optional(), cwd, title: title.optional(), metadata: metadata.optional() })
  .refine((body) => body.agent !== undefined || body.cwd === undefined, "`cwd` needs an `agent` to hand over to");
export const handOverSchema = choicesSchema.extend({ agent });
export const renameSchema = z.strictObject({ title });

export const steerSchema = z.strictObject({
  prompt,
  id: idSchema
    .optional()
    .describe("The id of the prompt and of its user item. Sent again, it runs only if the prompt is among the unsent."),
});
export const promptSchema = steerSchema.extend({ output });
export const interruptSchema = z.strictObject({
  turnId: z.string().optional().describe("Stop only this turn. If it has ended, nothing happens."),
});
export const undoSchema = z.strictObject({
  rewind: z.boolean().optional().describe("The agent forgets the turn and the later ones too."),
  force: z.boolean().optional().describe("Overwrites files that someone else has changed since."),
});
export const diffQuerySchema = z.strictObject({ turn: z.string().optional().describe("The id of a turn or an undo.") });
export const optionSchema = z.strictObject({ value: z.union([name, z.boolean()], "must be a name or a boolean") });
export const compactSchema = z.strictObject({ instructions: prose.optional() });
export const uploadSchema = z.string();

const filtersSchema = z.strictObject({
  search: z.string().max(1000, "must be at most 1,000 characters").optional(),
  agent: z.string().max(200).optional(),
  status: snapshotSchema.shape.status.optional(),
  metadata: metadata.optional().describe("Only the sessions that have all of these labels."),
  limit: pageSize,
});
export const listQuerySchema = filtersSchema.extend({
  shared: z.stringbool().optional().describe("Also the sessions that the app grants to the user."),
  cursor: z.string().optional().describe("The `next` of the list before."),
});

export const liveListSchema = filtersSchema.extend({ shared: z.boolean().optional(), limit: pageSize.default(50) });

const key = z.string().min(1).max(100).describe("The caller's own name for this subscription.");
const subscriptionSchema = z.union([
  z.strictObject({
    key,
    session: z.string(),
    after: z.string().optional().describe("A cursor, `<logId>:<seq>`."),
  }),
  z.strictObject({
    key,
    list: z
      .record(z.string(), z.unknown())
      .describe("The filters of `GET /sessions`. Wrong ones end only this subscription."),
  }),
]);
export type Subscription = z.infer<typeof subscriptionSchema>;
export const subscriptionsSchema = z.strictObject({
  subscriptions: z
    .array(subscriptionSchema)
    .max(MAX_SUBSCRIPTIONS, "must be at most 1,000")
    .refine((all) => all.filter((each) => "list" in each).length <= MAX_LISTS, `must hold at most ${MAX_LISTS} lists`),
});

export const pageQuerySchema = z.strictObject({
  limit: pageSize,
  before: z.string().optional().describe("The `earlier` of the page that follows."),
});
export const eventsQuerySchema = z.strictObject({
  after: z.string().optional().describe("A cursor, `<logId>:<seq>`. The `Last-Event-ID` header outranks it."),
});
export const uploadQuerySchema = z.strictObject({ title: z.string().max(200).optional() });

export const summarySchema = z.object({
  id: z.string(),
  logId: z.string().describe("The first part of this session's event cursors."),
  agent: z.string(),
  agentSessionId: z.string().optional(),
  cwd: z.string(),
  title: z.string().optional(),
  preview: z.string().optional().describe("The start of the first prompt."),
  status: snapshotSchema.shape.status,
  idle: z.boolean(),
  error: snapshotSchema.shape.error,
  owner: z.string().optional().describe("The server or process that runs it."),
  resumable: z.boolean(),
  readOnly: z.boolean().describe("It is a recording."),
  createdAt: z.number(),
  updatedAt: z.number(),
  seq: z.number().int(),
  turns: z.number().int(),
  items: z.number().int(),
  pendingRequests: z.number().int(),
  bytes: z.number().int(),
  forkedFrom: z.string().optional(),
  importedFrom: z.string().optional(),
  totals: info.totals,
  asleep: z.boolean().optional().describe("It is closed until the next prompt, which starts its agent again."),
  access: z.enum(["read", "drive", "own"]).optional().describe("With `authenticate`: what the user may do with it."),
  requests: snapshotSchema.shape.requests.optional().describe("In a live list: the requests that wait."),
  user: z.string().optional(),
  metadata: z.record(z.string(), z.string()).optional(),
  snippet: z.string().optional().describe("In the result of a search: a line of plain text around one of the words."),
});
/** What a list shows of a session or a recording. */
export type SessionSummary = z.infer<typeof summarySchema>;

export function withoutOwnLabels(labels: Record<string, string> | undefined): Record<string, string> | undefined {
  if (!labels || !(INSTRUCTIONS_LABEL in labels)) return labels;
  const { [INSTRUCTIONS_LABEL]: _, ...others } = labels;
  return Object.keys(others).length > 0 ? others : undefined;
}

export function summaryOf({ owner, metadata, ...summary }: StoredSummary, readOnly: boolean): SessionSummary {
  const labels = withoutOwnLabels(metadata);
  return { ...summary, ...(labels && { metadata: labels }), ...(owner && { owner: owner.name }), readOnly };
}

/** All of a list's filters but its search. */
export function matchesFilters(
  session: Pick<SessionSummary, "agent" | "status" | "metadata">,
  { agent = session.agent, status = session.status, metadata = {} }: ListOptions,
): boolean {
  const hasLabels = Object.entries(metadata).every(([name, value]) => session.metadata?.[name] === value);
  return hasLabels && session.agent === agent && session.status === status;
}

export const listChangeSchema = z.object({
  first: z.boolean().describe("`changed` is the whole list."),
  changed: z.array(summarySchema),
  removed: z.array(z.string()),
  hasMore: z.boolean(),
});
export type ListChange = z.infer<typeof listChangeSchema>;

export const listSchema = z.object({ sessions: z.array(summarySchema), next: z.string().optional() });

const positions = z.array(z.tuple([z.string(), z.string()]));
export const pageSchema = z.object({
  session: summarySchema,
  snapshot: snapshotSchema,
  abridged: z
    .array(z.object({ itemId: z.string(), bytes: z.number().int() }))
    .describe("The items that hold only the end of their output, with the size of the whole."),
  positions: z
    .object({ threads: positions, turns: positions, items: positions })
    .describe("Pairs of an id and a string. To merge pages, sort by the strings."),
  earlier: z.string().optional().describe("Absent at the start of the session."),
  sharedStream: z.boolean().optional().describe("This server has `POST /events`."),
});

export const configSchema = z.object({
  agents: z.array(
    z.object({
      name: z.string(),
      label: z.string(),
      capabilities: z.array(z.string()),
      modes: z.array(z.string()).optional(),
    }),
  ),
  directories: z.array(z.string()),
  recordings: z.boolean().describe("Recordings can be uploaded."),
  limits: z.object({ bodyBytes: z.number().int(), openSessions: z.number().int() }),
  user: z.string().optional().describe("With `authenticate`: who is asking."),
  changes: z.boolean().optional().describe("Changes on disk are tracked, so there are diffs and undo."),
});

const choices = info.configOptions.element.shape.choices.unwrap();
export const probeSchema = z.object({
  installed: z.boolean(),
  version: z.string().optional(),
  auth: info.auth.unwrap().partial(),
  models: choices,
  modes: choices,
  defaults: z.object({ model: z.string().optional(), mode: z.string().optional() }),
  capabilities: z.array(z.string()),
  policyKinds: z.array(z.string()),
  error: snapshotSchema.shape.error.describe("Why no session could be opened."),
});

export const diffSchema = z.object({
  files: z.array(
    z.object({
      path: z.string(),
      operation: z.enum(["add", "update", "delete", "move"]).optional(),
      movedTo: z.string().optional(),
      diff: z.string().optional(),
      binary: z.boolean().optional(),
      mode: z.object({ from: z.string().optional(), to: z.string().optional() }).optional(),
    }),
  ),
});
export const undoneSchema = z.object({
  id: z.string().describe("Undo this id to undo the undo."),
  paths: z.array(z.string()),
  skipped: z.array(z.string()).describe("The files that no checkpoint holds."),
  seq,
});

export const doneSchema = z.object({ seq });
export const acceptedSchema = z.object({
  promptId: z.string().describe("Its `prompt.dequeued` event names the turn that took it, or says why none did."),
  seq,
});
export const agentSessionsSchema = z.object({
  sessions: z.array(
    z.object({
      resumeToken: z.string(),
      cwd: z.string().optional(),
      title: z.string().optional(),
      updatedAt: z.number().optional(),
    }),
  ),
});
