/** What each item looks like as AG-UI messages. */
import type { ActivityMessage, ContentPart, Message, Metadata, ToolCall, ToolMessage } from "@ag-ui/core";
import { type Item, type ItemOf, type PromptPart, ROOT_THREAD, type SessionSource } from "@turnwise/core";

export type Call = ItemOf<"command" | "fileChange" | "subagent" | "tool">;

/** Says which run of a subagent something belongs to. The root's is empty. */
export interface Owner {
  subagentRunId?: string;
}

const CALLS = new Set<Item["kind"]>(["command", "fileChange", "subagent", "tool"]);
export const ACTIVITY_TYPES = ["command", "plan", "compaction", "notice"].map((kind) => `turnwise.${kind}`);

/** A turn of a child thread is one run of a subagent. */
export function ownerOf(threadId: string, turnId: string): Owner {
  return threadId === ROOT_THREAD ? {} : { subagentRunId: turnId };
}

export function isCall(item: Item | undefined): item is Call {
  return item !== undefined && CALLS.has(item.kind);
}

/** Whether the item's end is still to come. */
export function isLive({ status, untracked }: Item): boolean {
  return status === "running" && !untracked;
}

export function showsOutput(item: Item): boolean {
  return item.kind === "command" && isLive(item) && Boolean(item.output || item.stderr);
}

/** What AG-UI has no field for in a message of the agent's. */
export function metadataOf(item: Item): Metadata {
  const notes = item.kind === "assistant" && { progress: item.progress, citations: item.citations };
  return { turnwise: { status: item.status, ...notes } };
}

function argumentsOf(call: Call): unknown {
  switch (call.kind) {
    case "command":
      return { command: call.command, cwd: call.cwd, description: call.description, background: call.background };
    case "fileChange":
      return { changes: call.changes };
    case "subagent":
      return { description: call.description, agentType: call.agentType, background: call.background };
    case "tool":
      return call.input ?? {};
  }
}

export function toolCallOf(call: Call): ToolCall {
  const name = call.kind === "tool" ? call.name : call.kind;
  return { id: call.id, type: "function", function: { name, arguments: JSON.stringify(argumentsOf(call)) } };
}

export function resultOf(call: Call): ToolMessage {
  const { id, kind, status, error, verdict, resultUnknown, inputChanged, superseded } = call;
  const content = (kind === "subagent" ? call.summary : kind === "fileChange" ? "" : call.output) ?? "";
  const exit = kind === "command" && { exitCode: call.exitCode, stderr: call.stderr, truncated: call.truncated };
  const tool = kind === "tool" && { images: call.images, citations: call.citations, questions: call.questions };
  const change = kind === "fileChange" && { staged: call.staged };
  const notes = { verdict, resultUnknown, inputChanged, superseded };
  const metadata = { turnwise: { status, error, ...notes, ...exit, ...tool, ...change } };
  return { id: `${id}:result`, role: "tool", toolCallId: id, content, metadata };
}

/** A command has one beside its tool call, for the output that comes before its result. */
export function activityOf(item: Item): ActivityMessage {
  const id = item.kind === "command" ? `${item.id}:output` : item.id;
  return { id, role: "activity", activityType: `turnwise.${item.kind}`, content: item };
}

function userMessage(id: string, parts: PromptPart[]): Message {
  const [first] = parts;
  if (parts.length === 1 && first?.type === "text") return { id, role: "user", content: first.text };
  const content = parts.map(
    (part): ContentPart =>
      part.type === "text"
        ? part
        : { type: "image", source: { type: "data", value: part.data, mimeType: part.mediaType } },
  );
  return { id, role: "user", content };
}

function messagesOf(item: Item): Message[] {
  const { id } = item;
  switch (item.kind) {
    case "user":
      return [userMessage(id, [{ type: "text", text: item.text }, ...(item.attachments ?? [])])];
    case "assistant":
    case "reasoning":
      return item.superseded ? [] : [{ id, role: item.kind, content: item.text, metadata: metadataOf(item) }];
    case "command":
    case "fileChange":
    case "subagent":
    case "tool": {
      const call: Message = { id, role: "assistant", toolCalls: [toolCallOf(item)] };
      if (isLive(item)) return showsOutput(item) ? [call, activityOf(item)] : [call];
      const failed = item.status !== "completed" && item.status !== "running";
      return [call, { ...resultOf(item), ...(failed && { error: item.error ?? item.status }) }];
    }
    case "plan":
    case "compaction":
    case "notice":
      return [activityOf(item)];
    default:
      return [];
  }
}

/** The session so far as AG-UI messages. A subagent's messages follow its call, and the queued prompts come last. */
export function toAgUiMessages({ state }: SessionSource): Message[] {
  const messages: Message[] = [];
  const addThread = (threadId: string): void => {
    for (const turn of state.thread(threadId)?.turns ?? []) {
      const owner = ownerOf(threadId, turn.id);
      for (const item of turn.items) {
        for (const message of messagesOf(item)) messages.push(Object.assign(message, owner));
        if (item.kind === "subagent") addThread(item.threadId);
      }
    }
  };
  addThread(ROOT_THREAD);
  return messages.concat(state.queue.map(({ id, parts }) => userMessage(id, parts)));
}
