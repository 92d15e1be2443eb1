import { type Fact, integerOf, stringOf } from "@turnwise/core/adapter";
import type { readToolPart } from "./wire.ts";

/** A call's id comes from the model's provider, and can repeat in another message. */
export function itemIdOf(messageID: string, callID: string): string {
  return `${messageID}/${callID}`;
}

/** What an update of a tool's call means. Each update holds the whole call. */
export function factsOfTool(messageID: string, { tool, callID, state }: ReturnType<typeof readToolPart>): Fact[] {
  const id = itemIdOf(messageID, callID);
  const { status, input, output, error, metadata = {} } = state;
  const facts: Fact[] = [];
  if (tool === "bash") {
    facts.push({ type: "item", id, kind: "command", command: stringOf(input.command) });
    // `output` is the model's copy, with OpenCode's own remarks. While the command runs there is only this one.
    const text = stringOf(metadata.output)?.replace(/^\(no output\)$/, "");
    const mode = status === "completed" ? "final" : "view";
    if (text !== undefined) facts.push({ type: "output", id, mode, text, truncated: metadata.truncated === true });
    const code = integerOf(metadata.exit);
    if (code !== undefined) facts.push({ type: "exit", id, code, source: "field" });
  } else if (tool === "write" || tool === "edit") {
    const path = stringOf(input.filePath);
    const changes = path === undefined ? undefined : [{ path, diff: stringOf(metadata.diff) }];
    facts.push({ type: "item", id, kind: "fileChange", changes });
  } else facts.push({ type: "item", id, kind: "tool", name: tool, input, output });
  if (status === "completed") facts.push({ type: "item.end", id, status });
  if (status === "error") facts.push({ type: "item.end", id, status: "failed", error });
  return facts;
}
