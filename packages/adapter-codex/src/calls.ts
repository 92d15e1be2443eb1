import { type AgentSession, type Failure, TurnwiseError } from "@turnwise/core";
import { type Command, fieldsOf, stringOf } from "@turnwise/core/adapter";
import { PendingCalls, type RpcId } from "@turnwise/core/kit";
import { inputOf } from "./input.ts";
import { headline } from "./items.ts";
import type { Parts } from "./parts.ts";
import { jsonOf, wordOf } from "./report.ts";
import type { Call, Params } from "./rpc.ts";
import { readThreadPage, readTurnResult } from "./wire.ts";

/** Every provider's threads, without those of subagents. */
const LIST = {
  limit: 100,
  sortKey: "updated_at",
  modelProviders: [],
  sourceKinds: ["cli", "vscode", "exec", "appServer"],
};

/** The host's requests: how a command is written, and what its line and its response mean. */
export class Calls {
  readonly #parts: Parts;
  readonly #pending: PendingCalls<Call>;
  readonly #lists = new Map<RpcId, AgentSession[]>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#pending = new PendingCalls<Call>(parts, {
      name: ({ method }) => method,
      failed: (call, error) => this.#failed(call, error),
    });
  }

  encode(command: Command): void {
    const { rpc, threads, turns, requests, settings, handshake } = this.#parts;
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
      case "steer":
        turns.whenFree(() => {
          const params = { threadId, input: inputOf(command.parts), clientUserMessageId: id };
          if (command.type === "prompt" || root.turn === undefined) rpc.call("turn/start", params, id);
          else rpc.call("turn/steer", { ...params, expectedTurnId: root.turn }, id);
        });
        break;
      case "interrupt":
        turns.interrupt(root);
        break;
      case "answer":
        requests.answer(command);
        break;
      case "setOption":
        rpc.call("thread/settings/update", { threadId, ...settings.change(command.option, command.value) }, id);
        break;
      case "stop":
        turns.stop(command.item, id);
        break;
      case "compact":
        if (command.instructions)
          throw new TurnwiseError("unsupported", "Codex takes no instructions for a compaction");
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

  written(call: Call): void {
    const { threads, prompts, turns, handshake } = this.#parts;
    const { method, params } = call;
    const thread = threads.get(params.threadId);
    this.#pending.sent(call.id, call);
    if (!thread) return;
    if (method === "turn/interrupt") turns.interrupted(thread, params.turnId);
    else if (method === "thread/backgroundTerminals/terminate" || method === "thread/backgroundTerminals/clean") {
      for (const item of thread.open.values()) item.stopped ||= item.processId === (params.processId ?? item.processId);
    } else if (thread.parent) return;
    else if (method === "turn/start" || method === "turn/steer") {
      handshake.stopLoading();
      prompts.sent(call);
    } else if (method === "thread/compact/start" || method === "thread/queue/add") turns.expect(call);
    else if (method === "review/start" && params.delivery !== "detached") turns.expect(call);
    else if (method === "thread/shellCommand" && thread.turn === undefined) turns.expect(call);
  }

  responded({ id, result, error }: Params): void {
    const message = error ? (stringOf(fieldsOf(error).message) ?? jsonOf(error) ?? "") : undefined;
    const known = this.#pending.answered(id, (call) => {
      if (message !== undefined) return { code: "agent_error", message };
      this.#succeeded(call, fieldsOf(result));
      return undefined;
    });
    if (known) return;
    const { report } = this.#parts;
    if (error) report({ type: "diagnostic", code: "protocol_error", message: `an error for no request: ${message}` });
    else report({ type: "diagnostic", code: "unknown_message", message: "not a known JSON-RPC message" });
  }

  #succeeded(call: Call, result: Params): void {
    const { report, threads, prompts, turns, settings, handshake } = this.#parts;
    const { method, params } = call;
    const thread = threads.get(params.threadId);
    const root = thread?.parent ? undefined : thread;
    const reply = { type: "reply", id: String(call.id) } as const;
    if (root && method === "turn/start") {
      prompts.accepted(call, readTurnResult(result).turn.id);
      if (params.model || params.effort || params.approvalPolicy || params.collaborationMode) settings.update(params);
    } else if (root && method === "turn/steer") prompts.accepted(call, wordOf(result.turnId));
    else if (root && method === "review/start" && params.delivery !== "detached") {
      turns.reviewing(root, readTurnResult(result).turn.id);
    } else if (root && method === "thread/revert") {
      root.meter.skip(undefined);
      root.inherited = true;
      report({ type: "rewind", checkpoint: wordOf(params.beforeTurnId) });
      report(reply);
    } else if (root && method === "thread/settings/update") {
      // The notification with the new settings follows this result.
      settings.update(params);
      report(reply);
    } else if (method === "thread/backgroundTerminals/terminate") {
      for (const [id, { processId }] of result.terminated ? (thread?.open ?? []) : []) {
        if (processId === params.processId) report({ type: "item.end", id, status: "interrupted" });
      }
      report(reply);
    } else if (method === "thread/list") this.#listed(call, result);
    handshake.result(call, result);
  }

  /** Says whether the failure has been dealt with. Any other is the reply to the app's command. */
  #failed(call: Call, error: Failure): boolean {
    const { threads, prompts, turns, handshake } = this.#parts;
    const thread = threads.get(call.params.threadId);
    turns.refused(call);
    this.#lists.delete(call.id);
    if (call.method !== "turn/start" && call.method !== "turn/steer") return handshake.failed(call, error);
    if (thread && !thread.parent) prompts.rejected(call, error, thread.turn);
    return true;
  }

  #listed({ id, params }: Call, result: Params): void {
    const { data, nextCursor: cursor } = readThreadPage(result);
    const sessions = this.#lists.get(id) ?? [];
    for (const { id: resumeToken, cwd, name, preview, updatedAt } of data) {
      const title = name || headline(preview) || undefined;
      sessions.push({ resumeToken, cwd: cwd ?? undefined, title, updatedAt: updatedAt ? updatedAt * 1000 : undefined });
    }
    if (cursor && data.length > 0) {
      this.#lists.set(id, sessions);
      this.#parts.rpc.call("thread/list", { ...params, cursor }, id);
    } else {
      this.#lists.delete(id);
      this.#parts.report({ type: "reply", id: String(id), value: sessions });
    }
  }
}
