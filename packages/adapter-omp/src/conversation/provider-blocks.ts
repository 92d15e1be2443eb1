import { type Fact, fieldsOf, stringOf } from "@turnwise/core/adapter";
import { type AssistantMessage, imagesOf, recordsOf, wordOf } from "../wire.ts";
import type { ThreadId } from "./scope.ts";

type Block = AssistantMessage["content"][number];

/** The item for a block that tells what the model's provider did by itself, if it is one. `id` is the block's. */
export function providerItemOf(block: Block, id: string, thread: ThreadId): Fact | undefined {
  const item = { type: "item", id, thread } as const;
  switch (block.type) {
    case "image":
      return { ...item, kind: "tool", name: "generate_image", images: imagesOf([block]), status: "completed" };
    case "fallback": {
      const text = `Falling back from ${wordOf(fieldsOf(block.from).model)} to ${wordOf(fieldsOf(block.to).model)}`;
      return { ...item, kind: "notice", level: "warning", text, code: "fallback" };
    }
    case "anthropicServerTool": {
      const { type, id: callId, tool_use_id, name, input, content } = fieldsOf(block.block);
      const call = { ...item, id: `server:${wordOf(callId ?? tool_use_id)}`, kind: "tool" } as const;
      if (type === "server_tool_use") {
        return { ...call, name: wordOf(name), input, fetches: name === "web_search" ? [] : undefined };
      }
      const error = stringOf(fieldsOf(content).error_code);
      if (error !== undefined) return { ...call, status: "failed", error };
      if (!Array.isArray(content)) return { ...call, status: "completed", output: JSON.stringify(content) };
      const citations = recordsOf(content).map(({ url, title }) => ({ url: stringOf(url), title: stringOf(title) }));
      return { ...call, status: "completed", citations };
    }
    default:
      return undefined;
  }
}
