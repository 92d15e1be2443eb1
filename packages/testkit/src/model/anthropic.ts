import { type Api, type Completion, type Json, message, type Piece, record, records, string, textOf } from "./api.ts";
import type { ModelMessage } from "./script.ts";

const SIGNATURE = "c2NyaXB0ZWQ=";

const ERROR_TYPES = new Map([
  [400, "invalid_request_error"],
  [401, "authentication_error"],
  [403, "permission_error"],
  [404, "not_found_error"],
  [429, "rate_limit_error"],
  [529, "overloaded_error"],
]);

function messagesOf({ role, content }: Json): ModelMessage[] {
  if (role === "system") return [];
  const results = records(content).filter(({ type }) => type === "tool_result");
  const onlyResults = results.length > 0 && results.length === records(content).length;
  return [
    ...results.map((result) => message("tool", result.content)),
    ...(onlyResults ? [] : [message(role === "assistant" ? "assistant" : "user", content)]),
  ];
}

function envelope({ id, model, usage }: Completion, outputTokens: number): Json {
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: {
      input_tokens: usage.inputTokens - usage.cacheReadTokens,
      cache_read_input_tokens: usage.cacheReadTokens,
      cache_creation_input_tokens: 0,
      output_tokens: outputTokens,
    },
  };
}

function stopReason({ calls }: Completion): string {
  return calls.length > 0 ? "tool_use" : "end_turn";
}

function* block(index: number, start: Json, deltas: (Json | "hold")[]): Iterable<Piece> {
  yield { type: "content_block_start", index, content_block: start };
  for (const delta of deltas) {
    if (delta === "hold") yield delta;
    else yield* [{ type: "content_block_delta", index, delta }, "chunk" as const];
  }
  yield { type: "content_block_stop", index };
}

/** Anthropic's Messages API. */
export const anthropic: Api = {
  name: "anthropic",
  path: /\/messages$/,
  namedEvents: true,

  read(body) {
    const messages = records(body.messages);
    const system = [body.system, ...messages.filter(({ role }) => role === "system").map(({ content }) => content)];
    return {
      model: string(body.model),
      stream: body.stream === true,
      system: system.map(textOf).join("\n"),
      messages: messages.flatMap(messagesOf),
      tools: records(body.tools).map(({ name }) => ({ name: string(name) })),
    };
  },

  wantsJson: (body) => record(body.output_config).format !== undefined,

  whole(completion) {
    const { reasoning, text, calls, usage } = completion;
    return {
      ...envelope(completion, usage.outputTokens),
      stop_reason: stopReason(completion),
      content: [
        ...(reasoning.length > 0 ? [{ type: "thinking", thinking: reasoning.join(""), signature: SIGNATURE }] : []),
        ...(text.length > 0 ? [{ type: "text", text: text.join("") }] : []),
        ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
      ],
    };
  },

  *stream(completion) {
    const { reasoning, text, calls, usage } = completion;
    let index = 0;
    yield { type: "message_start", message: envelope(completion, 1) };
    if (reasoning.length > 0) {
      yield* block(index++, { type: "thinking", thinking: "", signature: "" }, [
        ...reasoning.map((thinking) => ({ type: "thinking_delta", thinking })),
        { type: "signature_delta", signature: SIGNATURE },
      ]);
    }
    if (text.length === 0) yield "hold";
    else {
      const deltas = text.map((chunk) => ({ type: "text_delta", text: chunk }));
      yield* block(index++, { type: "text", text: "" }, [...deltas, "hold"]);
    }
    for (const { id, name, input } of calls) {
      yield* block(index++, { type: "tool_use", id, name, input: {} }, [
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]);
    }
    yield {
      type: "message_delta",
      delta: { stop_reason: stopReason(completion), stop_sequence: null },
      usage: { output_tokens: usage.outputTokens },
    };
    yield { type: "message_stop" };
  },

  error: (status, text) => ({ type: "error", error: { type: ERROR_TYPES.get(status) ?? "api_error", message: text } }),
};
