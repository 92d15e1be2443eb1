import { type Api, type Completion, type Json, message, type Piece, record, records, string, textOf } from "./api.ts";
import { isSystem, openAiError } from "./openai-chat.ts";
import type { ModelMessage, ModelRequest } from "./script.ts";

function messagesOf(item: Json): ModelMessage[] {
  if (string(item.type).endsWith("_output")) return [message("tool", item.output)];
  if (item.type === "reasoning" || item.content === undefined || isSystem(item)) return [];
  return [message(item.role === "assistant" ? "assistant" : "user", item.content)];
}

function toolsOf(tool: Json): ModelRequest["tools"] {
  if (tool.type !== "namespace") return [{ name: string(tool.name ?? tool.type) }];
  return records(tool.tools).map(({ name }) => ({ name: string(name), namespace: string(tool.name) }));
}

function outputOf({ id, reasoning, text, calls }: Completion): Json[] {
  const summary = [{ type: "summary_text", text: reasoning.join("") }];
  const content = [{ type: "output_text", text: text.join(""), annotations: [] }];
  return [
    ...(reasoning.length > 0 ? [{ type: "reasoning", id: `rs_${id}`, summary }] : []),
    ...(text.length > 0 ? [{ type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content }] : []),
    ...calls.map(({ id: callId, name, namespace, input }) => ({
      ...(typeof input === "string"
        ? { type: "custom_tool_call", input }
        : { type: "function_call", arguments: JSON.stringify(input) }),
      id: `fc_${callId}`,
      call_id: callId,
      name,
      namespace,
      status: "completed",
    })),
  ];
}

function whole(completion: Completion): Json {
  const { id, model, usage } = completion;
  return {
    id: `resp_${id}`,
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    model,
    status: "completed",
    output: outputOf(completion),
    usage: {
      input_tokens: usage.inputTokens,
      input_tokens_details: { cached_tokens: usage.cacheReadTokens },
      output_tokens: usage.outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  };
}

function* streamItem(item: Json, index: number, { reasoning, text }: Completion): Iterable<Piece> {
  const added = (empty: Json): Json => ({
    type: "response.output_item.added",
    output_index: index,
    item: { ...item, ...empty },
  });
  const at = { item_id: item.id, output_index: index };
  if (item.type === "reasoning") {
    const where = { ...at, summary_index: 0 };
    yield added({ summary: [] });
    yield { type: "response.reasoning_summary_part.added", ...where, part: { type: "summary_text", text: "" } };
    for (const delta of reasoning) {
      yield* [{ type: "response.reasoning_summary_text.delta", ...where, delta }, "chunk" as const];
    }
    yield { type: "response.reasoning_summary_text.done", ...where, text: reasoning.join("") };
    yield { type: "response.reasoning_summary_part.done", ...where, part: records(item.summary)[0] };
  } else if (item.type === "message") {
    const where = { ...at, content_index: 0 };
    yield added({ status: "in_progress", content: [] });
    yield { type: "response.content_part.added", ...where, part: { type: "output_text", text: "", annotations: [] } };
    for (const delta of text) yield* [{ type: "response.output_text.delta", ...where, delta }, "chunk" as const];
    yield "hold";
    yield { type: "response.output_text.done", ...where, text: text.join("") };
    yield { type: "response.content_part.done", ...where, part: records(item.content)[0] };
  } else if (item.type === "function_call") {
    yield added({ status: "in_progress", arguments: "" });
    yield { type: "response.function_call_arguments.delta", ...at, delta: item.arguments };
    yield { type: "response.function_call_arguments.done", ...at, arguments: item.arguments };
  } else {
    yield added({ status: "in_progress", input: "" });
    yield { type: "response.custom_tool_call_input.delta", ...at, delta: item.input };
  }
  yield { type: "response.output_item.done", output_index: index, item };
}

/** OpenAI's Responses API, with tool namespaces and freeform tools. */
export const openAiResponses: Api = {
  name: "openai-responses",
  path: /\/responses$/,
  namedEvents: true,

  read(body) {
    const input = typeof body.input === "string" ? [{ role: "user", content: body.input }] : records(body.input);
    return {
      model: string(body.model),
      stream: body.stream === true,
      system: [body.instructions, ...input.filter(isSystem).map(({ content }) => content)].map(textOf).join("\n"),
      messages: input.flatMap(messagesOf),
      tools: [body, ...input].flatMap(({ tools }) => records(tools)).flatMap(toolsOf),
    };
  },

  wantsJson: (body) => string(record(record(body.text).format).type).startsWith("json"),

  whole,

  *stream(completion) {
    const response = whole(completion);
    const items = records(response.output);
    const spoken = items.length - completion.calls.length;
    yield { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } };
    for (let index = 0; index <= items.length; index++) {
      if (index === spoken && completion.text.length === 0) yield "hold";
      const item = items[index];
      if (item) yield* streamItem(item, index, completion);
    }
    yield { type: "response.completed", response };
  },

  error: openAiError,
};
