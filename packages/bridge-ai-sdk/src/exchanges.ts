/** How a session divides into the prompts and replies of a chat. */
import type { Item, PromptPart, Request, SessionState, Turn } from "@turnwise/core";
import { isCall } from "./parts.ts";

const REPLY = "reply";

/** A prompt, and all that follows it in the root thread up to the next. A steer is a prompt too. */
export interface Exchange {
  /** What comes before the first prompt has none. */
  promptId: string | undefined;
  prompt: PromptPart[];
  queued: boolean;
  items: Item[];
  /** The turns that end here. */
  turns: Turn[];
}

export function replyIdOf(promptId: string | undefined): string {
  return promptId === undefined ? REPLY : `${REPLY}:${promptId}`;
}

export function promptIdOf(replyId: string): string | undefined {
  return replyId === REPLY ? undefined : replyId.slice(REPLY.length + 1);
}

export function exchangesOf(state: SessionState): Exchange[] {
  let current: Exchange = { promptId: undefined, prompt: [], queued: false, items: [], turns: [] };
  const all = [current];
  for (const turn of state.thread()?.turns ?? []) {
    for (const item of turn.items) {
      if (item.kind === "user") {
        const prompt: PromptPart[] = [...(item.attachments ?? []), { type: "text", text: item.text }];
        current = { promptId: item.id, prompt, queued: false, items: [], turns: [] };
        all.push(current);
      } else current.items.push(item);
    }
    current.turns.push(turn);
  }
  for (const { id, parts } of state.queue)
    all.push({ promptId: id, prompt: parts, queued: true, items: [], turns: [] });
  return all;
}

/** Each item, and after a subagent the items of its thread, each with the subagent that it belongs to. */
export function* withDescendants(
  state: SessionState,
  items: Item[],
  parentId?: string,
): Generator<[item: Item, parentId: string | undefined]> {
  for (const item of items) {
    yield [item, parentId];
    if (item.kind !== "subagent") continue;
    for (const turn of state.thread(item.threadId)?.turns ?? []) yield* withDescendants(state, turn.items, item.id);
  }
}

/** Parts requests into the approvals that a running call of the message can carry, by call, and the rest. */
export function placeRequests(
  requests: Request[],
  callOf: (request: Request) => Item | undefined,
): { carried: Map<string, Request>; alone: Request[] } {
  const carried = new Map<string, Request>();
  const alone: Request[] = [];
  for (const request of requests) {
    const call = request.kind === "approval" ? callOf(request) : undefined;
    if (isCall(call) && call.status === "running" && !carried.has(call.id)) carried.set(call.id, request);
    else alone.push(request);
  }
  return { carried, alone };
}
