import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import type { Link } from "../link.ts";
import { unfenced } from "../shell/wrappers.ts";
import type { ToolCall } from "../wire.ts";
import { type Call, type CallItem, claudeMeta, type EndStatus } from "./call.ts";

/** What a call says came of it, as text: from its content, or else from its raw result. */
export function resultText({ content, rawOutput }: ToolCall): string | undefined {
  const shown = textsOf(content).map(unfenced);
  // A trimmed copy can follow a block.
  if (shown.length > 0) return shown.filter((text, index) => text !== shown[index - 1]?.trim()).join("\n");
  if (rawOutput == null || typeof rawOutput === "string") return rawOutput ?? undefined;
  const { content: blocks, output, error, result } = fieldsOf(rawOutput);
  const texts = textsOf(Array.isArray(rawOutput) ? rawOutput : (blocks ?? fieldsOf(result).content));
  if (texts.length > 0) return texts.join("\n");
  return stringOf(output) ?? stringOf(blocks) ?? stringOf(error) ?? stringOf(fieldsOf(error).message);
}

/** The tool's name and server, where the call gives them away. */
function identityOf(update: ToolCall): { name: string | undefined; server?: string; input?: unknown } {
  const input = fieldsOf(update.rawInput);
  if (typeof input.server === "string" && typeof input.tool === "string" && "arguments" in input)
    return { name: input.tool, server: input.server, input: input.arguments };
  // Oh My Pi runs most tools by a write to a device of the tool's name.
  const device = update.kind === "execute" ? /^xd:\/\/([\w.-]+)$/.exec(stringOf(input.path) ?? "")?.[1] : undefined;
  const name = device ?? update.name ?? stringOf(claudeMeta(update).toolName);
  const prefixed = /^mcp__(.+?)__(.+)$/.exec(name ?? "");
  if (prefixed) return { name: prefixed[2], server: prefixed[1] };
  const titled = name === undefined ? /^(\S+) \((\S+) MCP Server\)/.exec(update.title ?? "") : null;
  return titled ? { name: titled[1], server: titled[2] } : { name };
}

/** Any call that is no command, file change or delegation. */
export class ToolItem implements CallItem {
  readonly id: string;
  readonly #link: Link;
  readonly #thread: string | undefined;
  #named = false;

  constructor(link: Link, call: Call) {
    this.#link = link;
    this.#thread = call.thread.name;
    this.id = call.thread.newItem();
  }

  update(update: ToolCall, end: EndStatus | undefined): void {
    const { name, server, input = update.rawInput } = identityOf(update);
    // Few agents name the tool. A first title of one word is its name, and otherwise the kind must do.
    const fallback = /^[\w.-]+$/.exec(update.title ?? "")?.[0] ?? update.kind ?? "other";
    const text = resultText(update);
    const failed = end !== undefined && end !== "completed";
    this.#link.report({
      type: "item",
      id: this.id,
      thread: this.#thread,
      kind: "tool",
      name: name ?? (this.#named ? undefined : fallback),
      server,
      title: update.title ?? undefined,
      input: input ?? undefined,
      output: failed ? undefined : text,
      error: failed ? text : undefined,
      status: end,
    });
    this.#named = true;
  }

  listed(): void {
    this.#link.report({ type: "item", id: this.id, kind: "tool", background: true });
  }
}
