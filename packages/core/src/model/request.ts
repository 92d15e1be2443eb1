import * as z from "zod";
import { opaqueSchema } from "./json.ts";

const optionSchema = z.object({
  id: z.string(),
  /** Choose by kind: ids and their order differ between agents. `answer` submits a question's answers. */
  kind: z.enum(["allow", "allowAlways", "deny", "denyAlways", "answer"]),
  label: z.string(),
});
/** One way to settle a request. */
export type RequestOption = z.infer<typeof optionSchema>;

const questionSchema = z.object({
  id: z.string(),
  text: z.string(),
  header: z.string().optional(),
  choices: z.array(z.object({ label: z.string(), description: z.string().optional() })),
  /** More than one choice may be picked. */
  multiple: z.boolean(),
  /** Text that is none of the choices is accepted. */
  freeText: z.boolean(),
  /** The question may be left out of the answer. */
  optional: z.boolean().optional(),
  /** The answer is a secret: hide it as it is typed. It is never stored or recorded. */
  secret: z.boolean().optional(),
});
/** One thing that the agent asks a person. */
export type Question = z.infer<typeof questionSchema>;

export const requestFields = {
  kind: z.enum(["approval", "question"]),
  /** One line for a person: the command, the path, the question. */
  title: z.string(),
  /** More for a person to read before deciding: a diff, a plan, a reason. */
  detail: z.string().optional(),
  /** The input of the call that awaits approval. */
  input: opaqueSchema.optional(),
  options: z.array(optionSchema).min(1),
  questions: z.array(questionSchema).optional(),
  /** The MCP server whose tool or form this is. */
  server: z.string().optional(),
  /** Only a person may allow this. A policy can deny it, and never allows it. */
  needsPerson: z.boolean().optional(),
  /** The agent advises against it, so don't preselect an option that allows. */
  defaultDeny: z.boolean().optional(),
  /** The agent works on without the answer, and the request outlasts its turn. */
  nonBlocking: z.boolean().optional(),
};

export const requestSchema = z.object({
  /** The runtime's own id, never the agent's. */
  id: z.string(),
  threadId: z.string(),
  /** The item that the request is about, once that is known. */
  itemId: z.string().optional(),
  ...requestFields,
});
/** An approval or a question that waits for the app. */
export type Request = z.infer<typeof requestSchema>;

export const outcomeSchema = z.enum(["allowed", "denied", "answered", "cancelled"]);
export type Outcome = z.infer<typeof outcomeSchema>;

/** Checks an {@link Answer}. */
export const answerSchema = z.strictObject({
  /** One of the request's options. With `answers`, it defaults to the option of kind `answer`. */
  optionId: z.string().optional(),
  /** Runs the call with this input instead. Needs the `updatedInput` capability. */
  updatedInput: opaqueSchema.optional(),
  /** Why. A denial's reason is kept on the item, and the agent hears it if it has the `denyMessage` capability. */
  message: z.string().optional(),
  /** Who gave the answer, for the log. The agent doesn't hear it. */
  user: z.string().optional(),
  /** The chosen labels or typed text, by question id. */
  answers: z.record(z.string(), z.array(z.string())).optional(),
});
/** The app's reply to a request. */
export type Answer = z.infer<typeof answerSchema>;
