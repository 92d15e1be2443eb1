/** The fields of OpenCode's messages that are read. Its server describes them all at `/doc`. */
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";

const id = z.string();
const text = z.string();
const count = z.number();
const fields = z.record(z.string(), z.unknown());
const error = z.object({ name: text, data: z.object({ message: text.optional(), statusCode: count.optional() }) });
const tokens = z.object({
  input: count,
  output: count,
  reasoning: count,
  cache: z.object({ read: count, write: count }),
});

export const readEvent = wire(z.object({ type: text, properties: fields }));
export const readSession = wire(z.object({ id, version: text, title: text }));
export const readStatus = wire(z.object({ type: text }));
export const readError = wire(error);
export const readDelta = wire(z.object({ partID: id, delta: text }));
export const readPrompt = wire(z.object({ parts: z.array(z.object({ type: z.literal("text"), text })) }));
export const readReply = wire(z.object({ reply: text, message: text.optional() }));

export const readMessage = wire(
  z.object({
    id,
    role: text,
    time: z.object({ completed: count.optional() }),
    modelID: text.optional(),
    tokens: tokens.optional(),
  }),
);

export const readPart = wire(z.object({ id, type: text, messageID: id }));
export const readTextPart = wire(z.object({ text, time: z.object({ end: count.optional() }).optional() }));
export const readToolPart = wire(
  z.object({
    tool: text,
    callID: id,
    state: z.object({
      status: text,
      input: fields,
      output: text.optional(),
      error: text.optional(),
      metadata: fields.optional(),
    }),
  }),
);

export const readPermission = wire(
  z.object({
    id,
    permission: text,
    patterns: z.array(text),
    metadata: fields,
    tool: z.object({ messageID: id, callID: id }).optional(),
  }),
);
