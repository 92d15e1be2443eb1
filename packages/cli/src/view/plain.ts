import type { Item, SessionEvent, SessionState } from "@turnwise/core";
import { describeItem, describeTurn } from "@turnwise/markdown/text";
import { oneLine } from "./text.ts";

/** Prints a session as it goes, in lines that are never redrawn. A child's lines begin with its name in brackets. */
export function printPlainLines(state: SessionState): () => void {
  const labels = new Map<string, string>();

  function print(threadId: string, lines: string[]): void {
    const label = labels.get(threadId) ?? "";
    process.stdout.write(lines.map((line) => `${(label + line).trimEnd()}\n`).join(""));
  }

  function printItem(threadId: string, item: Item | undefined, news?: string): void {
    if (!item) return;
    const { title, notes, body } = describeItem(item);
    const state = news ?? (item.kind === "subagent" && item.status === "completed" ? "completed" : undefined);
    const all = state ? [...notes, state] : notes;
    const head = `${item.kind === "user" ? "> " : ""}${title}${all.length > 0 ? `  (${all.join(", ")})` : ""}`;
    print(threadId, [head, ...body.map((line) => (item.kind === "assistant" ? line : `  ${line}`))]);
  }

  return state.subscribe((event: SessionEvent) => {
    if (event.type === "item.started" && event.item.kind === "subagent") {
      const name = oneLine(event.item.description, 40) || `subagent ${labels.size + 1}`;
      labels.set(event.item.threadId, `${labels.get(event.threadId) ?? ""}[${name}] `);
      printItem(event.threadId, event.item, "started");
    } else if (event.type === "item.ended") printItem(event.threadId, state.item(event.itemId));
    else if (event.type === "item.updated" && (event.patch.status || event.patch.steps)) {
      printItem(event.threadId, state.item(event.itemId), event.patch.status === "running" ? "resumed" : "updated");
    } else if (event.type === "turn.ended" && !labels.has(event.threadId)) {
      const turn = state.turn(event.turnId);
      if (turn) print(event.threadId, [`-- ${describeTurn(turn)}`]);
    }
  });
}
