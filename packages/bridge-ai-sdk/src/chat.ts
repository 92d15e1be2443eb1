/** From what `useChat` posts to what the session is told. */
import { type Answer, type PromptPart, type Request, type Session, TurnwiseError } from "@turnwise/core";
import type { DynamicToolUIPart, UIMessageChunk } from "ai";
import * as z from "zod";
import { promptIdOf, replyIdOf } from "./exchanges.ts";
import { isAnswered, type Part, requestIdOf } from "./parts.ts";
import { failureChunks, type StreamOptions, streamReply } from "./stream.ts";

/** Options of {@link streamChat}. */
export interface ChatOptions extends Omit<StreamOptions, "promptId"> {
  /** A message that comes during a turn joins that turn. By default it waits in the queue. */
  steer?: boolean;
}

const messageSchema = z.object({
  id: z.string(),
  role: z.string(),
  parts: z.array(z.looseObject({ type: z.string(), text: z.string().optional(), url: z.string().optional() })),
});
const bodySchema = z.object({
  messages: z.array(messageSchema).min(1),
  trigger: z.string().optional(),
  messageId: z.string().optional(),
});
type Message = z.infer<typeof messageSchema>;

function promptOf({ parts }: Message): PromptPart[] {
  return parts.flatMap(({ type, text = "", url = "" }): PromptPart[] => {
    if (type === "text") return [{ type, text }];
    if (type !== "file") return [];
    const [head, mediaType] = /^data:(image\/[^;,]+);base64,/.exec(url) ?? [];
    if (!head || !mediaType) throw new TurnwiseError("unsupported", "A file must be an image in a base64 data URL.");
    return [{ type: "image", mediaType, data: url.slice(head.length) }];
  });
}

function answerOf(request: Request, { state, approval, output }: DynamicToolUIPart): Answer {
  // The session checks it.
  if (state === "output-available") return output as Answer;
  const kind = approval?.approved === true ? "allow" : "deny";
  const option = request.options.find((each) => each.kind === kind);
  if (!option) throw new TurnwiseError("invalid_argument", `The request offers no option of kind "${kind}".`);
  return { optionId: option.id, message: approval?.reason };
}

async function passOnAnswers(session: Session, parts: Part[]): Promise<void> {
  for (const part of parts) {
    if (part.type !== "dynamic-tool" || !isAnswered(part)) continue;
    const request = session.state.requests.find(({ id }) => id === requestIdOf(part));
    if (!request) continue;
    await session.answer(request.id, answerOf(request, part)).catch((error) => {
      if (!(error instanceof TurnwiseError && error.code === "not_found")) throw error;
    });
  }
}

async function respond(session: Session, body: unknown, options: ChatOptions): Promise<ReadableStream<UIMessageChunk>> {
  const { state } = session;
  const parsed = bodySchema.safeParse(body);
  if (!parsed.success) {
    throw new TurnwiseError("invalid_argument", `This is no chat request: ${z.prettifyError(parsed.error)}`);
  }
  const { messages, trigger, messageId } = parsed.data;
  const message = (messages.find(({ id }) => id === messageId) ?? messages.at(-1)) as Message;
  const promptId = message.role === "user" ? message.id : promptIdOf(message.id);
  const isKnown = promptId === undefined || state.item(promptId) || state.queue.some(({ id }) => id === promptId);

  if (message.role !== "user" && !(isKnown && replyIdOf(promptId) === message.id)) {
    throw new TurnwiseError("not_found", `The session has no reply "${message.id}" to continue.`);
  }
  if (isKnown && (trigger === "regenerate-message" || messageId === promptId) && promptId !== undefined) {
    throw new TurnwiseError("unsupported", "The agent has this message already. Rewind the session, or send another.");
  }
  const prompt = isKnown ? undefined : promptOf(message);
  await passOnAnswers(session, messages.flatMap(({ parts }) => parts) as Part[]);
  const prompted = prompt && session[options.steer ? "steer" : "prompt"](prompt, { id: promptId });
  const held = message.role === "user" ? [] : (message.parts as Part[]);
  return streamReply(state, { ...options, promptId, held, prompted });
}

/**
 * Answers one request of `useChat`, whose parsed body it takes. A user's message becomes a prompt, and answers to
 * approvals and questions go to the agent. It never rejects: a failure is an `error` chunk.
 */
export function streamChat(
  session: Session,
  body: unknown,
  options: ChatOptions = {},
): Promise<ReadableStream<UIMessageChunk>> {
  return respond(session, body, options).catch(
    (error: Error) =>
      new ReadableStream({
        start(controller) {
          for (const chunk of failureChunks(error.message)) controller.enqueue(chunk);
          controller.close();
        },
      }),
  );
}
