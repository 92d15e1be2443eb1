/** The messages of `codex app-server`, as far as they are read. Items are in `item-wire.ts`. */
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";

const text = z.string();
const maybeText = text.nullish();
const maybeNumber = z.number().nullish();
const inTurn = { threadId: text, turnId: text };

const item = z.object({ type: text, id: text, startedAtMs: maybeNumber, completedAtMs: maybeNumber });
/** What every item has. */
export type WireItem = z.infer<typeof item>;

const error = z.object({ message: text, codexErrorInfo: z.unknown().optional(), additionalDetails: maybeText });
export type WireError = z.infer<typeof error>;

const turn = z.object({ id: text, status: text, error: error.nullish() });
export type WireTurn = z.infer<typeof turn>;
const pastTurn = turn.extend({ items: z.array(item), startedAt: maybeNumber, completedAt: maybeNumber });
export type PastTurn = z.infer<typeof pastTurn>;

const tokens = z.object({
  totalTokens: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedInputTokens: z.number().optional(),
  cacheWriteInputTokens: z.number().optional(),
  reasoningOutputTokens: z.number().optional(),
});
export type Tokens = z.infer<typeof tokens>;

const limitWindow = z.object({ usedPercent: z.number(), resetsAt: maybeNumber }).nullish();
const hookOrigin = { source: maybeText, statusMessage: maybeText };
const hook = z.object({ ...hookOrigin, key: text, enabled: z.boolean(), currentHash: text, trustStatus: text });
export type Hook = z.infer<typeof hook>;
const sandbox = z.object({ type: text }).nullish();
const collaborationMode = z.object({ mode: text }).nullish();

export const inputSchema = z.array(z.object({ type: text, text: maybeText, url: maybeText, path: maybeText }));
export type Input = z.infer<typeof inputSchema>;

// Notifications.
export const readItemEvent = wire(z.object({ ...inTurn, item }));
export const readTurnEvent = wire(z.object({ threadId: text, turn }));
export const readDelta = wire(z.object({ ...inTurn, itemId: text, delta: text }));
export const readItemRef = wire(z.object({ ...inTurn, itemId: text }));
export const readError = wire(z.object({ ...inTurn, error, willRetry: z.boolean().optional() }));
export const readUsage = wire(
  z.object({ ...inTurn, tokenUsage: z.object({ total: tokens, last: tokens, modelContextWindow: maybeNumber }) }),
);
export const readResponse = wire(z.object({ ...inTurn, responseId: text, usage: tokens.nullish() }));
export const readTurnDiff = wire(z.object({ ...inTurn, diff: text }));
export const readRateLimits = wire(
  z.object({ rateLimits: z.object({ limitId: maybeText, primary: limitWindow, secondary: limitWindow }) }),
);
export const readPlan = wire(
  z.object({ explanation: maybeText, plan: z.array(z.object({ step: text, status: text })) }),
);
export const readReroute = wire(z.object({ ...inTurn, fromModel: text, toModel: text }));
export const readWarning = wire(z.object({ message: text }));
export const readConfigWarning = wire(z.object({ summary: text, details: maybeText }));
export const readName = wire(z.object({ threadName: maybeText }));
export const readMcpStatus = wire(z.object({ name: text, status: text, error: maybeText }));
export const readHook = wire(
  z.object({
    run: z.object({ ...hookOrigin, eventName: text, status: text, entries: z.array(z.object({ kind: text, text })) }),
  }),
);
export const readSettings = wire(
  z.object({
    threadSettings: z.object({
      model: text,
      effort: maybeText,
      approvalPolicy: z.unknown(),
      sandboxPolicy: sandbox,
      collaborationMode,
    }),
  }),
);

// The host's requests.
export const readPrompt = wire(
  z.object({ input: inputSchema, clientUserMessageId: maybeText, expectedTurnId: maybeText }),
);
export const readSettingsUpdate = wire(
  z.object({
    model: maybeText,
    effort: maybeText,
    approvalPolicy: z.unknown().optional(),
    permissions: maybeText,
    sandboxPolicy: sandbox,
    collaborationMode,
  }),
);

// Results.
export const readOpened = wire(
  z.object({
    thread: z.object({ id: text, name: maybeText, historyMode: maybeText, turns: z.array(pastTurn).optional() }),
    model: maybeText,
    reasoningEffort: maybeText,
    approvalPolicy: z.unknown().optional(),
    sandbox,
    collaborationMode,
  }),
);
export const readHooks = wire(z.object({ data: z.array(z.object({ hooks: z.array(hook) })) }));
export const readMcpServers = wire(
  z.object({ data: z.array(z.object({ name: text, tools: z.record(text, z.object({ name: text })) })) }),
);
export const readProcesses = wire(z.object({ data: z.array(z.object({ itemId: text, processId: text })) }));
export const readTurnResult = wire(z.object({ turn: z.object({ id: text }) }));
export const readTurnPage = wire(z.object({ data: z.array(pastTurn), nextCursor: maybeText }));
export const readThreadPage = wire(
  z.object({
    data: z.array(z.object({ id: text, cwd: maybeText, name: maybeText, preview: maybeText, updatedAt: maybeNumber })),
    nextCursor: maybeText,
  }),
);
export const readModels = wire(
  z.object({
    data: z.array(
      z.object({
        model: text,
        isDefault: z.boolean().nullish(),
        displayName: maybeText,
        description: maybeText,
        supportedReasoningEfforts: z.array(z.object({ reasoningEffort: text, description: maybeText })).optional(),
      }),
    ),
  }),
);
