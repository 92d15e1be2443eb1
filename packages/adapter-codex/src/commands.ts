import { type PromptPart, TurnwiseError } from "@turnwise/core";
import type { Command, CommandOf } from "@turnwise/core/adapter";
import { inputOf } from "./input.ts";
import { strictSchema } from "./output-schema.ts";
import type { Parts } from "./parts.ts";
import type { Thread } from "./thread.ts";

/** Every provider's threads, without those of subagents. */
const LIST = {
  limit: 100,
  sortKey: "updated_at",
  modelProviders: [],
  sourceKinds: ["cli", "vscode", "exec", "appServer"],
};

function prompt({ rpc, turns }: Parts, root: Thread, { id, parts, output, context }: CommandOf<"prompt">): void {
  const outputSchema = output && strictSchema(output.schema);
  const asked: PromptPart[] = output && !outputSchema ? [...parts, { type: "text", text: output.instructions }] : parts;
  turns.whenFree(() => {
    // Codex takes a thread's calls in order. Its `additionalContext` would cut a long text.
    if (context) rpc.inject(root.id, "user", context);
    rpc.call("turn/start", { threadId: root.id, input: inputOf(asked), clientUserMessageId: id, outputSchema }, id);
  });
}

/** Joins the running turn, or else opens one. */
function steer({ rpc, turns }: Parts, root: Thread, id: string, parts: PromptPart[]): void {
  turns.whenFree(() => {
    const params = { threadId: root.id, input: inputOf(parts), clientUserMessageId: id };
    if (root.turn === undefined) rpc.call("turn/start", params, id);
    else rpc.call("turn/steer", { ...params, expectedTurnId: root.turn }, id);
  });
}

/** Writes the lines for one of the app's commands. */
export function encode(parts: Parts, command: Command): void {
  const { rpc, threads, turns, requests, questions, settings, handshake } = parts;
  const { root } = threads;
  const { id } = command;
  if (command.type === "start") {
    handshake.start();
    return;
  }
  if (!root) throw new TurnwiseError("conflict", "Codex has not opened its thread yet");
  const threadId = root.id;
  switch (command.type) {
    case "prompt":
      prompt(parts, root, command);
      break;
    case "steer":
      steer(parts, root, id, command.parts);
      break;
    case "interrupt":
      turns.interrupt(root);
      break;
    case "answer":
      if (!questions.has(command.request)) requests.answer(command);
      else questions.answer(threadId, command, (text) => steer(parts, root, id, [{ type: "text", text }]));
      break;
    case "setOption":
      rpc.call("thread/settings/update", { threadId, ...settings.change(command.option, command.value) }, id);
      break;
    case "stop":
      turns.stop(command.item, id);
      break;
    case "compact":
      if (command.instructions) throw new TurnwiseError("unsupported", "Codex takes no instructions for a compaction");
      if (root.turn !== undefined || turns.compacting) {
        throw new TurnwiseError("conflict", "Codex can compact only between turns");
      }
      rpc.call("thread/compact/start", { threadId }, id);
      break;
    case "rewind": {
      const beforeTurnId = command.turns[0]?.checkpoint;
      if (beforeTurnId === undefined) throw new TurnwiseError("not_found", "Codex has no record of this turn");
      turns.whenFree(() => rpc.call("thread/revert", { threadId, beforeTurnId }, id));
      break;
    }
    case "listSessions":
      rpc.call("thread/list", LIST, id);
  }
}
