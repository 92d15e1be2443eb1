/** What crosses the wire. Requests are checked with these, and the OpenAPI document is made from them. */
import { promptPartSchema, snapshotSchema } from "@turnwise/core";
import type { SessionSummary as StoredSummary } from "@turnwise/core/store";
import * as z from "zod";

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

export const choicesSchema = z.strictObject({
  model: name.optional(),
  mode: name.optional(),
  instructions: prose.max(64 * 1024).optional(),
});
export type Choices = z.infer<typeof choicesSchema>;

export const createSchema = choicesSchema.extend({
  agent: z.string().describe("The name of one of the server's agents."),
  cwd: prose.min(1).max(4096).optional().describe("In one of the server's directories. Relative to the first."),
});

export const promptSchema = z.strictObject({
  prompt: z.union([z.string(), z.array(promptPartSchema)], "must be text, or an array of text and image parts"),
  id: idSchema.optional().describe("The id of the prompt and of its user item. A prompt sent again with it runs once."),
});
export const optionSchema = z.strictObject({ value: z.union([name, z.boolean()], "must be a name or a boolean") });
export const compactSchema = z.strictObject({ instructions: prose.optional() });
export const uploadSchema = z.string();

export const listQuerySchema = z.strictObject({
  search: z.string().max(1000).optional(),
  agent: z.string().optional(),
  status: snapshotSchema.shape.status.optional(),
  limit: pageSize,
  cursor: z.string().optional().describe("The `next` of the list before."),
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
  totals: snapshotSchema.shape.info.shape.totals,
  user: z.string().optional(),
  metadata: z.record(z.string(), z.string()).optional(),
  snippet: z.string().optional().describe("In the result of a search: a line of plain text around one of the words."),
});
/** What a list shows of a session or a recording. */
export type SessionSummary = z.infer<typeof summarySchema>;

export function summaryOf({ owner, ...summary }: StoredSummary, readOnly: boolean): SessionSummary {
  return { ...summary, ...(owner && { owner: owner.name }), readOnly };
}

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
