/** What each item and request looks like in a UI message. */
import type { Failure, Item, ItemOf, Request, Turn, Usage } from "@turnwise/core";
import type { DynamicToolUIPart, ReasoningUIPart, TextUIPart, UIMessage } from "ai";

export interface Metadata {
  /** That of the reply's last turn. Background work may go on after it. */
  status: Turn["status"];
  error?: Failure;
  /** What the reply's ended turns spent, without their subagents. */
  usage?: Usage;
  /** The checked answer to a prompt that had an `output` schema. */
  output?: unknown;
}

/** The message type for `useChat`. `data-item` parts hold the items that the AI SDK has no part for. */
export type TurnwiseMessage = UIMessage<Metadata, { item: { item: Item; parentId?: string } }>;
export type Part = TurnwiseMessage["parts"][number];
export type TextPart = TextUIPart | ReasoningUIPart;
export type Call = ItemOf<"command" | "fileChange" | "subagent" | "tool">;

type ToolMetadata = NonNullable<DynamicToolUIPart["toolMetadata"]>;

interface Described {
  toolName: string;
  title: string | undefined;
  input: unknown;
  output: ToolMetadata;
  /** The output for a person. */
  text: string | undefined;
}

export function isCall(item: Item | undefined): item is Call {
  return item?.kind === "command" || item?.kind === "fileChange" || item?.kind === "subagent" || item?.kind === "tool";
}

/** Whether the item's end is still to come. */
export function isLive(item: Item): boolean {
  return item.status === "running" && !item.untracked;
}

function describe(call: Call): Described {
  const toolName = call.kind;
  switch (call.kind) {
    case "command": {
      const { command, cwd, background, output, stderr, exitCode, truncated } = call;
      return {
        toolName,
        title: call.description,
        input: { command, cwd, background },
        output: { output, stderr, exitCode, truncated },
        text: output + (stderr ?? ""),
      };
    }
    case "fileChange":
      return {
        toolName,
        title: undefined,
        input: { changes: call.changes },
        output: { staged: call.staged },
        text: undefined,
      };
    case "subagent": {
      const { description, agentType, background, summary } = call;
      const input = { description, agentType, background };
      return { toolName, title: description, input, output: { summary }, text: summary };
    }
    case "tool": {
      const { name, title, input = {}, output, images, citations, questions } = call;
      return { toolName: name, title, input, output: { output, images, citations, questions }, text: output };
    }
  }
}

function callPart(call: Call, parentId: string | undefined, request: Request | undefined): DynamicToolUIPart {
  const { id, kind, status, error, verdict, resultUnknown, inputChanged, superseded } = call;
  const { toolName, title, input, output, text } = describe(call);
  const { server, reads, fetches } = kind === "tool" ? call : ({} as Partial<ItemOf<"tool">>);
  const notes = { verdict, resultUnknown, inputChanged, superseded };
  const toolMetadata: ToolMetadata = { kind, status, parentId, server, reads, fetches, ...notes };
  const base = { type: "dynamic-tool" as const, toolCallId: id, toolName, title, input, providerExecuted: true };
  if (request) {
    return { ...base, toolMetadata, state: "approval-requested", approval: { id: request.id, descriptor: request } };
  }
  if (isLive(call)) {
    return text
      ? { ...base, toolMetadata, state: "output-available", output, preliminary: true }
      : { ...base, toolMetadata, state: "input-available" };
  }
  if (status === "completed" || status === "running") {
    return { ...base, toolMetadata, state: "output-available", output };
  }
  // These states have no room for output.
  const ended = { ...base, toolMetadata: { ...toolMetadata, output, error } };
  if (status === "declined")
    return { ...ended, state: "output-denied", approval: { id, approved: false, reason: verdict?.reason ?? error } };
  const errorText = [text, error !== text && error].filter(Boolean).join("\n") || status;
  return { ...ended, state: "output-error", errorText };
}

/** `parentId` is the subagent in whose thread the item is, and `request` the approval that it waits for. */
export function partsOf(item: Item, parentId: string | undefined, request?: Request): Part[] {
  const part = partOf(item, parentId, request);
  return part?.type === "text" && item.kind === "assistant" ? [part, ...sourcesOf(item)] : part ? [part] : [];
}

function sourcesOf({ id, citations = [] }: ItemOf<"assistant">): Part[] {
  return citations.map(({ url, title, text }, index) => {
    const shared = { sourceId: `${id}:${index}`, providerMetadata: { turnwise: { id, ...(text && { text }) } } };
    return url === undefined
      ? { type: "source-document", mediaType: "text/plain", title: title ?? "", ...shared }
      : { type: "source-url", url, title, ...shared };
  });
}

function partOf(item: Item, parentId: string | undefined, request?: Request): Part | undefined {
  if (isCall(item)) return callPart(item, parentId, request);
  const { id, status } = item;
  switch (item.kind) {
    case "assistant":
    case "reasoning": {
      if (parentId !== undefined || item.superseded) break;
      const state = isLive(item) ? "streaming" : "done";
      const type = item.kind === "assistant" ? "text" : "reasoning";
      const progress = item.kind === "assistant" && item.progress && { progress: true };
      return { type, text: item.text, state, providerMetadata: { turnwise: { id, status, ...progress } } };
    }
    case "user":
    case "plan":
    case "compaction":
    case "notice":
      break;
    default:
      return undefined;
  }
  return { type: "data-item", id, data: { item, parentId } };
}

/** A question, or an approval that no call of this message can carry, as a tool call of its own. */
export function requestPart(messageId: string, request: Request): DynamicToolUIPart {
  // Two messages may ask the same request, and `useChat` looks for an id in all of them.
  const id = `${messageId}:${request.id}`;
  const { kind, title } = request;
  const toolMetadata = { kind, requestId: request.id };
  const base = { type: "dynamic-tool" as const, toolCallId: id, toolName: kind, title, input: request, toolMetadata };
  return kind === "question"
    ? { ...base, state: "input-available" }
    : { ...base, state: "approval-requested", approval: { id, descriptor: request } };
}

/** The request that a part asks, or did ask. */
export function requestIdOf({ toolMetadata, approval }: DynamicToolUIPart): string | undefined {
  return typeof toolMetadata?.requestId === "string" ? toolMetadata.requestId : approval?.id;
}

/** Whether the client has put an answer in the part, and no stream has taken that up yet. */
export function isAnswered({ state, toolMetadata, providerExecuted }: DynamicToolUIPart): boolean {
  if (state === "approval-responded") return true;
  return toolMetadata?.kind === "question" && state !== "input-available" && !providerExecuted;
}

export function metadataOf(turns: Turn[], fallback: Turn["status"]): Metadata {
  const last = turns.at(-1);
  const metadata: Metadata = { status: last?.status ?? fallback };
  if (last?.error && last.status !== "running") metadata.error = last.error;
  for (const { usage, status, output } of turns) {
    if (output !== undefined) metadata.output = output;
    // A steer can still move a running turn to the next reply, and the client never drops a field.
    if (!usage || status === "running") continue;
    metadata.usage ??= { inputTokens: 0, outputTokens: 0 };
    for (const [count, value] of Object.entries(usage) as [keyof Usage, number | undefined][]) {
      if (value !== undefined) metadata.usage[count] = (metadata.usage[count] ?? 0) + value;
    }
  }
  return metadata;
}
