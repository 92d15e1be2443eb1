import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Link } from "../link.ts";
import type { ToolCall } from "../wire.ts";
import type { Call, CallItem, EndStatus } from "./call.ts";
import { pathsOf } from "./changes.ts";
import { identityOf, nameInTitle } from "./identity.ts";
import { resultImages, resultJson, resultText } from "./results.ts";

/** The URLs of a fetch. A web search has none, and `undefined` means that the call doesn't tell. */
function urlsOf({ rawInput }: ToolCall): string[] | undefined {
  const { url, urls, requests, query } = fieldsOf(rawInput);
  const named = [url, ...listOf(urls), ...listOf(requests).map((each) => fieldsOf(each).url)];
  const found = named.flatMap((each) => stringOf(each) ?? []);
  return found.length > 0 || typeof query === "string" ? found : undefined;
}

/** Any call that is no command, file change or delegation. */
export class ToolItem implements CallItem {
  readonly id: string;
  readonly #link: Link;
  readonly #call: Call;
  #kind: string | undefined;
  #named = false;
  #server: string | undefined;
  #hasResult = false;

  constructor(link: Link, call: Call) {
    this.#link = link;
    this.#call = call;
    this.id = call.thread.newItem(call.place);
  }

  update(update: ToolCall, end: EndStatus | undefined): void {
    this.#kind = update.kind ?? this.#kind;
    const { name, server, input = update.rawInput } = identityOf(update, this.#link.servers);
    // Few agents name the tool. A first title of one word is its name, and otherwise the kind must do.
    const fallback = this.#named ? undefined : (nameInTitle(update.title) ?? update.kind ?? "other");
    const images = resultImages(update);
    const known = resultText(update);
    this.#hasResult ||= Boolean(known) || images.length > 0;
    const text = known || this.#hasResult || end === undefined ? known : (resultJson(update.rawOutput) ?? known);
    const failed = end !== undefined && end !== "completed";
    const reads = this.#kind === "read" || this.#kind === "search" ? pathsOf(update) : [];
    this.#link.report({
      type: "item",
      id: this.id,
      thread: this.#call.thread.name,
      after: this.#call.place?.after,
      kind: "tool",
      name: this.#server && !server ? undefined : (name ?? fallback),
      server,
      title: update.title ?? undefined,
      input: input ?? undefined,
      output: failed ? undefined : text,
      images: images.length > 0 ? images : undefined,
      reads: reads.length > 0 ? reads : undefined,
      fetches: this.#kind === "fetch" ? urlsOf(update) : undefined,
      error: failed ? text : undefined,
      status: end,
    });
    this.#named = true;
    this.#server ??= server;
  }

  /** One more block of the result. */
  append(text: string): void {
    this.#link.report({ type: "output", id: this.id, mode: "append", text: this.#hasResult ? `\n${text}` : text });
    this.#hasResult = true;
  }

  preview(update: ToolCall): void {
    this.update({ ...update, title: undefined }, undefined);
  }

  listed(): void {
    this.#link.report({ type: "item", id: this.id, kind: "tool", background: true });
  }
}
