/** What is read of each message, in either version. Agents send `null` for "absent" nearly everywhere. */
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";
import type { AcpCall } from "./extensions/extension.ts";

const text = z.string().nullish();
const count = z.number().nullish();
const list = z.array(z.unknown()).nullish();
const open = z.unknown().optional();

const toolCall = z.object({
  toolCallId: z.string(),
  kind: text,
  name: text,
  title: text,
  status: text,
  content: list,
  locations: list,
  rawInput: open,
  rawOutput: open,
  capabilities: open,
  _meta: open,
});
export type ToolCall = AcpCall;
export const readToolCall = wire(toolCall);
export const readContentChunk = wire(z.object({ toolCallId: z.string(), content: z.object({}) }));

export const readMessageChunk = wire(z.object({ messageId: text, content: z.object({ type: z.string() }) }));
export const readMessage = wire(z.object({ messageId: z.string(), content: list }));

const state = z.object({ state: z.string(), stopReason: text, usage: open, error: open, background: list });
export type State = z.input<typeof state>;
export const readState = wire(state);

const subagent = z.object({
  sessionId: z.string(),
  title: text,
  description: text,
  capabilities: open,
  state: state.nullish(),
});
export type SubagentUpdate = z.input<typeof subagent>;
export const readSubagent = wire(subagent);

const sessionMessage = z.object({
  messageId: z.string(),
  senderSessionId: text,
  recipientSessionId: text,
  content: open,
});
export type SessionMessage = z.input<typeof sessionMessage>;
export const readSessionMessage = wire(sessionMessage);

const terminal = z.object({
  terminalId: z.string(),
  command: text,
  cwd: text,
  output: z.object({ data: z.string() }).nullish(),
  exitStatus: z.object({ exitCode: count, signal: open }).nullish(),
  capabilities: open,
});
export type TerminalUpdate = z.input<typeof terminal>;
export const readTerminal = wire(terminal);
export const readTerminalChunk = wire(z.object({ terminalId: z.string(), data: z.string() }));

export const readPlan = wire(
  z.object({
    planId: text,
    entries: z.array(z.object({ content: z.string(), status: text })).nullish(),
    content: text,
  }),
);
export const readNotice = wire(z.object({ severity: text, title: z.string(), description: text }));
export const readCompaction = wire(
  z.object({ compactionId: z.string(), status: text, summary: list, content: open, error: text }),
);
export const readContextUse = wire(
  z.object({ used: z.number(), size: count, cost: z.object({ amount: z.number(), currency: z.string() }).nullish() }),
);

const permission = z.object({
  sessionId: text,
  title: text,
  description: text,
  toolCall: toolCall.nullish(),
  subject: z.object({ toolCall: toolCall.nullish(), toolCallId: text, command: text }).nullish(),
  options: z.array(z.object({ optionId: z.string(), name: text, kind: z.string() })).min(1),
});
export type Permission = z.input<typeof permission>;
export const readPermission = wire(permission);

const form = z.object({
  mode: z.literal("form").optional(),
  sessionId: text,
  toolCallId: text,
  message: z.string(),
  requestedSchema: z.object({ properties: open, required: z.array(z.string()).nullish() }),
});
export type Form = z.input<typeof form>;
export const readForm = wire(form);

export const readInitialized = wire(
  z.object({
    protocolVersion: z.union([z.number(), z.string()]),
    agentInfo: open,
    info: open,
    agentCapabilities: open,
    capabilities: open,
    authMethods: list,
    _meta: open,
  }),
);
export const readNewSession = wire(z.object({ sessionId: z.string() }));
export const readSessionList = wire(
  z.object({
    sessions: z.array(z.object({ sessionId: z.string(), cwd: text, title: text, updatedAt: text })),
    nextCursor: text,
  }),
);
