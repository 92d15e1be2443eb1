import type { AgentSession, Failure } from "@turnwise/core";
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { PendingCalls, type RpcId } from "@turnwise/core/kit";
import { denialIn } from "./denials.ts";
import { headline } from "./items.ts";
import { LOCAL, LOGIN_ID } from "./local-messages.ts";
import type { Parts } from "./parts.ts";
import { END_PROCESS, LIST_PROCESSES } from "./processes.ts";
import { jsonOf, wordOf } from "./report.ts";
import { type Call, isOwn, type Params } from "./rpc.ts";
import type { Thread } from "./thread.ts";
import { readPrompt, readThreadPage, readTurnResult } from "./wire.ts";

/** The host's requests: what the line of each, and its response, mean. */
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

  written(call: Call): void {
    const { threads, prompts, turns, handshake, processes, requests, questions, fileChanges } = this.#parts;
    const { method, params } = call;
    const thread = threads.get(params.threadId);
    const denial = denialIn(call);
    this.#pending.sent(call.id, call);
    if (method === LOCAL.readFiles) fileChanges.readSent(call);
    if (!thread) return;
    if (denial) {
      requests.reasonSent(denial.request, denial.message);
      questions.skipped(denial.request, denial.message);
    } else if (method === "turn/interrupt") turns.interrupted(thread, params.turnId);
    else if (method === END_PROCESS || method === "thread/backgroundTerminals/clean") processes.endSent(thread, params);
    else if (thread.parent) return;
    else if (method === "turn/start" || method === "turn/steer") {
      handshake.stopLoading();
      prompts.sent(call);
      questions.inputSent(readPrompt(params).input);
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
    if (known || (id === LOGIN_ID && !error)) return;
    const { report } = this.#parts;
    if (error) report({ type: "diagnostic", code: "protocol_error", message: `an error for no request: ${message}` });
    else report({ type: "diagnostic", code: "unknown_message", message: "not a known JSON-RPC message" });
  }

  #succeeded(call: Call, result: Params): void {
    const { threads, handshake, processes, requests, checks, fileChanges } = this.#parts;
    const { method, params } = call;
    const thread = threads.get(params.threadId);
    const denial = denialIn(call);
    if (denial) requests.reasonAnswered(denial.request);
    else if (method === LOCAL.readFiles) fileChanges.readEnded(call, result);
    else if (method === "mcpServerStatus/list") checks.serversListed(result);
    else if (method === "thread/list") this.#listed(call, result);
    else if (thread && method === LIST_PROCESSES) processes.listed(thread, call, result);
    else if (thread && method === END_PROCESS) processes.ended(thread, call, result);
    else if (thread && !thread.parent) this.#succeededForRoot(thread, call, result);
    handshake.result(call, result);
  }

  #succeededForRoot(root: Thread, call: Call, result: Params): void {
    const { report, prompts, turns, settings, questions, handshake } = this.#parts;
    const { method, params } = call;
    const reply = { type: "reply", id: String(call.id) } as const;
    if (method === "turn/start") {
      prompts.accepted(call, readTurnResult(result).turn.id);
      if (params.model || params.effort || params.approvalPolicy || params.collaborationMode) settings.update(params);
    } else if (method === "turn/steer") prompts.accepted(call, wordOf(result.turnId));
    else if (method === "review/start" && params.delivery !== "detached") {
      turns.reviewing(root, readTurnResult(result).turn.id);
    } else if (method === "thread/revert" && (handshake.ready || !isOwn(call))) {
      const checkpoint = wordOf(params.beforeTurnId);
      root.meter.skip(undefined);
      root.inherited = true;
      questions.rewound(checkpoint);
      handshake.restateInstructions();
      report({ type: "rewind", checkpoint });
      report(reply);
    } else if (method === "thread/settings/update") {
      // The notification with the new settings follows this result.
      settings.update(params);
      report(reply);
    }
  }

  /** Says whether the failure has been dealt with. Any other is the reply to the app's command. */
  #failed(call: Call, error: Failure): boolean {
    const { report, threads, prompts, turns, handshake, requests, checks } = this.#parts;
    const { method, params } = call;
    const thread = threads.get(params.threadId);
    const denial = denialIn(call);
    turns.refused(call);
    this.#lists.delete(call.id);
    if (handshake.failed(call, error)) return true;
    if (method === "turn/start" || method === "turn/steer") {
      if (thread && !thread.parent) prompts.rejected(call, error, thread.turn);
    } else if (method === "mcpServerStatus/list") checks.serversListed();
    else if (method === "thread/inject_items" && isOwn(call)) {
      const message = `Codex did not take a message for the model: ${error.message}`;
      // A denial holds without its reason, but a turn must not run without its context or its instructions.
      if (!denial) report({ type: "fatal", error: { ...error, message } });
      else {
        report({ type: "diagnostic", code: error.code, message });
        requests.reasonAnswered(denial.request);
      }
    } else return false;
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
