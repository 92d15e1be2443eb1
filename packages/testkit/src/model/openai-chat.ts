import { type Api, type Completion, type Json, message, record, records, string, textOf } from "./api.ts";

export function isSystem({ role }: Json): boolean {
  return role === "system" || role === "developer";
}

export function openAiError(status: number, text: string): Json {
  return { error: { message: text, type: status < 500 ? "invalid_request_error" : "server_error", code: null } };
}

function envelope({ id, model }: Completion, object: string): Json {
  return { id: `chatcmpl-${id}`, object, created: Math.floor(Date.now() / 1000), model };
}

function usageOf({ usage }: Completion): Json {
  return {
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
    prompt_tokens_details: { cached_tokens: usage.cacheReadTokens },
  };
}

function callsOf({ calls }: Completion): Json[] {
  return calls.map(({ id, name, input }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
}

function finishReason({ calls }: Completion): string {
  return calls.length > 0 ? "tool_calls" : "stop";
}

/** OpenAI's chat completions, with the `reasoning_content` that compatible servers add. */
export const openAiChat: Api = {
  name: "openai-chat",
  path: /\/chat\/completions$/,
  namedEvents: false,
  trailer: "[DONE]",

  read(body) {
    const messages = records(body.messages);
    return {
      model: string(body.model),
      stream: body.stream === true,
      system: messages
        .filter(isSystem)
        .map(({ content }) => textOf(content))
        .join("\n"),
      messages: messages
        .filter((each) => !isSystem(each))
        .map(({ role, content }) => message(role === "assistant" || role === "tool" ? role : "user", content)),
      tools: records(body.tools).map((tool) => ({ name: string(record(tool.function).name) })),
    };
  },

  wantsJson: (body) => string(record(body.response_format).type).startsWith("json"),

  whole(completion) {
    const { reasoning, text, calls } = completion;
    const reply = {
      role: "assistant",
      content: text.length > 0 ? text.join("") : null,
      ...(reasoning.length > 0 && { reasoning_content: reasoning.join("") }),
      ...(calls.length > 0 && { tool_calls: callsOf(completion) }),
    };
    return {
      ...envelope(completion, "chat.completion"),
      choices: [{ index: 0, message: reply, finish_reason: finishReason(completion) }],
      usage: usageOf(completion),
    };
  },

  *stream(completion) {
    const head = envelope(completion, "chat.completion.chunk");
    const chunk = (delta: Json, finish: string | null = null): Json => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason: finish }],
    });
    yield chunk({ role: "assistant" });
    for (const text of completion.reasoning) yield* [chunk({ reasoning_content: text }), "chunk" as const];
    for (const content of completion.text) yield* [chunk({ content }), "chunk" as const];
    yield "hold";
    for (const call of callsOf(completion)) yield chunk({ tool_calls: [call] });
    yield chunk({}, finishReason(completion));
    yield { ...head, choices: [], usage: usageOf(completion) };
  },

  error: openAiError,
};
