import { type Api, type Completion, type Json, message, record, records, string, textOf } from "./api.ts";
import type { ModelMessage } from "./script.ts";

const STATUSES = new Map([
  [400, "INVALID_ARGUMENT"],
  [401, "UNAUTHENTICATED"],
  [403, "PERMISSION_DENIED"],
  [404, "NOT_FOUND"],
  [429, "RESOURCE_EXHAUSTED"],
]);

function messagesOf({ role, parts }: Json): ModelMessage[] {
  const results = records(parts).filter((part) => part.functionResponse !== undefined);
  const rest = records(parts).filter((part) => part.functionResponse === undefined && part.thought !== true);
  return [
    ...results.map(({ functionResponse }) => {
      const response = record(record(functionResponse).response);
      return message("tool", string(response.output) || JSON.stringify(response));
    }),
    ...(rest.length > 0 ? [message(role === "model" ? "assistant" : "user", rest)] : []),
  ];
}

function chunk({ id, model }: Completion, parts: Json[], finishReason?: string): Json {
  return {
    responseId: id,
    modelVersion: model,
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
  };
}

function last(completion: Completion, parts: Json[]): Json {
  const { calls, usage } = completion;
  const all = [...parts, ...calls.map(({ id, name, input }) => ({ functionCall: { id, name, args: input } }))];
  return {
    ...chunk(completion, all.length > 0 ? all : [{ text: "" }], "STOP"),
    usageMetadata: {
      promptTokenCount: usage.inputTokens,
      cachedContentTokenCount: usage.cacheReadTokens,
      candidatesTokenCount: usage.outputTokens,
      totalTokenCount: usage.inputTokens + usage.outputTokens,
    },
  };
}

/** Gemini's `generateContent`. */
export const gemini: Api = {
  name: "gemini",
  path: /:(generateContent|streamGenerateContent)$/,
  namedEvents: false,

  read: (body, path) => ({
    model: path.slice(path.lastIndexOf("/") + 1, path.lastIndexOf(":")),
    stream: path.endsWith(":streamGenerateContent"),
    system: textOf(record(body.systemInstruction).parts),
    messages: records(body.contents).flatMap(messagesOf),
    tools: records(body.tools)
      .flatMap(({ functionDeclarations }) => records(functionDeclarations))
      .map(({ name }) => ({ name: string(name) })),
  }),

  wantsJson: (body) => record(body.generationConfig).responseMimeType === "application/json",

  whole(completion) {
    const { reasoning, text } = completion;
    return last(completion, [
      ...(reasoning.length > 0 ? [{ text: reasoning.join(""), thought: true }] : []),
      ...(text.length > 0 ? [{ text: text.join("") }] : []),
    ]);
  },

  *stream(completion) {
    for (const text of completion.reasoning) yield* [chunk(completion, [{ text, thought: true }]), "chunk" as const];
    for (const text of completion.text) yield* [chunk(completion, [{ text }]), "chunk" as const];
    yield "hold";
    yield last(completion, []);
  },

  error: (code, text) => ({ error: { code, message: text, status: STATUSES.get(code) ?? "INTERNAL" } }),
};
