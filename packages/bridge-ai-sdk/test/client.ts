import {
  AbstractChat,
  createUIMessageStreamResponse,
  DefaultChatTransport,
  readUIMessageStream,
  uiMessageChunkSchema,
} from "ai";
import { expect } from "vitest";
import { hasAnswers, streamChat, toUIMessageStream } from "../src/index.ts";

/** Reads a stream as a client does: as JSON, checked by the AI SDK's schema, and folded by its reader. */
export async function read(stream, message?) {
  const chunks = [];
  const errors = [];
  const wire = new TransformStream({
    async transform(chunk, controller) {
      const { value, error } = await uiMessageChunkSchema().validate(JSON.parse(JSON.stringify(chunk)));
      if (error) throw error;
      chunks.push(structuredClone(value));
      controller.enqueue(value);
    },
  });
  const onError = (error) => errors.push(error.message);
  let last = message;
  for await (last of readUIMessageStream({ message, stream: stream.pipeThrough(wire), onError }));
  expect(errors).toEqual(
    chunks.flatMap((chunk) => (chunk.errorText && chunk.type === "error" ? [chunk.errorText] : [])),
  );
  return { message: last, chunks, errors };
}

/** The class under `useChat`, with its own transport, on a server that is one function. */
export class Chat extends AbstractChat {
  constructor(session, options?, messages = []) {
    const fetch = async (_, { body }) => {
      const stream = body ? await streamChat(session, JSON.parse(body), options) : toUIMessageStream(session, options);
      return createUIMessageStreamResponse({ stream });
    };
    const state = {
      status: "ready",
      messages,
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      replaceMessage: (index, message) => state.messages.splice(index, 1, structuredClone(message)),
      snapshot: (value) => structuredClone(value),
    };
    super({ state, transport: new DefaultChatTransport({ fetch }), sendAutomaticallyWhen: hasAnswers });
  }

  get calls() {
    return this.messages.flatMap(({ parts }) => parts).filter(({ type }) => type === "dynamic-tool");
  }
}
