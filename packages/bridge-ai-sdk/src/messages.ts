import type { PromptPart, Request, SessionSource, SessionState } from "@turnwise/core";
import type { UIMessage } from "ai";
import { type Exchange, exchangesOf, placeRequests, replyIdOf, withDescendants } from "./exchanges.ts";
import { isAnswered, metadataOf, type Part, partsOf, requestPart, type TurnwiseMessage } from "./parts.ts";

function promptPart(part: PromptPart): Part {
  if (part.type === "text") return part;
  return { type: "file", mediaType: part.mediaType, url: `data:${part.mediaType};base64,${part.data}` };
}

function replyOf(state: SessionState, exchange: Exchange, requests: Request[]): TurnwiseMessage {
  const id = replyIdOf(exchange.promptId);
  const placed = [...withDescendants(state, exchange.items)];
  const items = new Map<string | undefined, (typeof exchange.items)[number]>(placed.map(([item]) => [item.id, item]));
  const { carried, alone } = placeRequests(requests, ({ itemId }) => items.get(itemId));
  const parts = [
    ...placed.flatMap(([item, parentId]) => partsOf(item, parentId, carried.get(item.id))),
    ...alone.map((request) => requestPart(id, request)),
  ];
  const metadata = metadataOf(exchange.turns, exchange.queued ? "running" : "completed");
  return { id, role: "assistant", metadata, parts };
}

/** The session so far, as the `messages` of `useChat`. The last message asks the requests that wait. */
export function toUIMessages({ state }: SessionSource): TurnwiseMessage[] {
  const messages: TurnwiseMessage[] = [];
  const exchanges = exchangesOf(state);
  for (const exchange of exchanges) {
    const { promptId, prompt, turns } = exchange;
    if (promptId !== undefined) messages.push({ id: promptId, role: "user", parts: prompt.map(promptPart) });
    const reply = replyOf(state, exchange, exchange === exchanges.at(-1) ? state.requests : []);
    if (reply.parts.length > 0 || turns.length > 0) messages.push(reply);
  }
  return messages;
}

/**
 * The `sendAutomaticallyWhen` of `useChat`: true once an approval or a question has been answered. The AI SDK's own
 * tests wait for every other call to end, and a subagent whose command needs approval never would.
 */
export function hasAnswers({ messages }: { messages: UIMessage[] }): boolean {
  return messages.at(-1)?.parts.some((part) => part.type === "dynamic-tool" && isAnswered(part)) ?? false;
}
