import { TurnwiseError } from "@turnwise/core";
import type { Report } from "./report.ts";
import { type Call, isOwn, type Params, type Rpc } from "./rpc.ts";
import { isRunning, type OpenItem, type Thread } from "./thread.ts";
import { readProcesses } from "./wire.ts";

export const LIST_PROCESSES = "thread/backgroundTerminals/list";
export const END_PROCESS = "thread/backgroundTerminals/terminate";

/** Ends the processes of commands. Codex names none for a command that was approved, so that one is looked up first. */
export class Processes {
  /** The item of each `stop` command that waits for a list. */
  readonly #stops = new Map<string, string>();
  readonly #report: Report;
  readonly #rpc: Rpc;

  constructor(report: Report, rpc: Rpc) {
    this.#report = report;
    this.#rpc = rpc;
  }

  /** The app's `stop` of one command. */
  stop(threads: Iterable<Thread>, id: string, commandId: string): void {
    for (const thread of threads) {
      const item = thread.open.get(id);
      if (!item || !isRunning(item)) continue;
      if (item.processId === undefined) this.#stops.set(commandId, id);
      this.#end(thread, item, commandId);
      return;
    }
    throw new TurnwiseError("not_found", "Codex has no agent or process for this item yet");
  }

  /** Codex leaves the processes of an interrupted turn running. */
  endAll(thread: Thread, which: "all" | "foreground"): void {
    for (const item of thread.open.values()) {
      if (isRunning(item) && (which === "all" || !item.background)) this.#end(thread, item);
    }
  }

  #end({ id: threadId }: Thread, item: OpenItem, commandId?: string): void {
    const { processId } = item;
    if (processId !== undefined) this.#rpc.call(END_PROCESS, { threadId, processId }, commandId);
    else {
      item.endWhenListed = commandId === undefined;
      this.#rpc.call(LIST_PROCESSES, { threadId }, commandId);
    }
  }

  listed(thread: Thread, call: Call, result: Params): void {
    const { data } = readProcesses(result);
    for (const [id, item] of thread.open) {
      item.processId ??= data.find(({ itemId }) => id.split("/")[1] === itemId)?.processId;
      if (!item.endWhenListed || item.processId === undefined) continue;
      item.endWhenListed = false;
      this.#end(thread, item);
    }
    if (isOwn(call)) return;
    const commandId = String(call.id);
    const item = thread.open.get(this.#stops.get(commandId) ?? "");
    this.#stops.delete(commandId);
    // A command that Codex doesn't list has just ended.
    if (item?.processId === undefined) this.#report({ type: "reply", id: commandId });
    else this.#end(thread, item, commandId);
  }

  /** The host asked Codex to end one process of the thread, or with no `processId` all of them. */
  endSent(thread: Thread, { processId }: Params): void {
    for (const item of thread.open.values()) item.stopped ||= item.processId === (processId ?? item.processId);
  }

  ended(thread: Thread, call: Call, result: Params): void {
    for (const [id, { processId }] of result.terminated ? thread.open : []) {
      if (processId === call.params.processId) this.#report({ type: "item.end", id, status: "interrupted" });
    }
    this.#report({ type: "reply", id: String(call.id) });
  }
}
