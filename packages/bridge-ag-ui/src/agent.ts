/** From a `RunAgentInput` to what the session is told. */
import { type Event, EventType, type ResumeEntry, type RunAgentInput, type UserMessage } from "@ag-ui/core";
import { RunAgentInputSchema } from "@ag-ui/core/schemas";
import { type Prompt, type PromptPart, type Session, TurnwiseError } from "@turnwise/core";
import * as z from "zod";
import { answerOf } from "./interrupts.ts";
import { failureOf, type RunOptions, runStarted, streamRun } from "./run.ts";

/** Options of {@link runAgent}. */
export interface AgentRunOptions extends Omit<RunOptions, "threadId" | "runId"> {
  /** A message that comes during a turn joins that turn. By default it waits in the queue. */
  steer?: boolean;
}

function promptOf({ content }: UserMessage): Prompt {
  if (typeof content === "string") return content;
  return content.map((part): PromptPart => {
    if (part.type === "text") return { type: "text", text: part.text };
    if (part.type === "image" && part.source.type === "data") {
      return { type: "image", mediaType: part.source.mimeType, data: part.source.value };
    }
    throw new TurnwiseError("unsupported", "A message can hold only text, and images as data.");
  });
}

/** The last message, if it is a user's and new to the session. */
function newMessage({ state }: Session, { messages }: RunAgentInput): UserMessage | undefined {
  const last = messages.at(-1);
  if (last?.role !== "user" || state.item(last.id) || state.queue.some(({ id }) => id === last.id)) return undefined;
  return last;
}

/** Checks every entry before it passes on any. One whose request no longer waits is a repeat, or came too late. */
async function resume(session: Session, entries: ResumeEntry[]): Promise<Set<string>> {
  const byId = new Map(entries.map((entry) => [entry.interruptId, entry]));
  const answers = session.state.requests.flatMap((request) => {
    const entry = byId.get(request.id);
    return entry ? [{ id: request.id, answer: answerOf(request, entry) }] : [];
  });
  for (const { id, answer } of answers) {
    try {
      await session.answer(id, answer);
    } catch (error) {
      if (!(error instanceof TurnwiseError) || error.code !== "not_found") throw error;
    }
  }
  return new Set(answers.map(({ id }) => id));
}

function streamOf(...events: Event[]): ReadableStream<Event> {
  return new ReadableStream({
    start(controller) {
      for (const event of events) controller.enqueue(event);
      controller.close();
    },
  });
}

/**
 * Answers one request of an AG-UI client, whose parsed body it takes. `resume` entries answer the session's requests,
 * and a new user message becomes a prompt. It never rejects: a failure is a `RUN_ERROR`.
 */
export async function runAgent(
  session: Session,
  body: unknown,
  { steer, ...options }: AgentRunOptions = {},
): Promise<ReadableStream<Event>> {
  const parsed = RunAgentInputSchema.safeParse(body);
  if (!parsed.success) {
    const message = `This is no RunAgentInput: ${z.prettifyError(parsed.error)}`;
    return streamOf({ type: EventType.RUN_ERROR, code: "invalid_argument", message });
  }
  const input = parsed.data as RunAgentInput;
  const run = { ...options, threadId: input.threadId, runId: input.runId };
  try {
    const before = session.state.snapshot();
    const message = newMessage(session, input);
    const parts = message && promptOf(message);
    const answered = await resume(session, input.resume ?? []);
    if (!message || parts === undefined) return streamRun(session.state, run, { before, answered });
    const ended = session[steer ? "steer" : "prompt"](parts, { id: message.id });
    return streamRun(session.state, run, { before, answered, prompt: { message, ended } });
  } catch (error) {
    return streamOf(runStarted(run), { type: EventType.RUN_ERROR, ...failureOf(error as Error) });
  }
}
