import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import type { Link } from "../link.ts";
import type { Terminals } from "../shell/terminal.ts";
import { ByThread, type Thread } from "../thread.ts";
import type { ToolCall } from "../wire.ts";
import { type Call, type CallItem, claudeMeta, type EndStatus } from "./call.ts";
import { CommandItem } from "./command.ts";
import { isCommand } from "./command-line.ts";
import { Delegates, DelegationItem, isDelegation } from "./delegation.ts";
import { FileChangeItem, isFileChange } from "./file-change.ts";
import { ToolItem } from "./tool.ts";

/** How a denial reads when it was given in a form, which names no call (Oh My Pi). */
const DENIAL = /^Tool call (?:denied|rejected) by user\b[^\n]*$/;

function endOf({ status, rawOutput }: ToolCall, call?: Call): EndStatus | undefined {
  if (status !== "completed" && status !== "failed" && status !== "cancelled") return undefined;
  if (call?.denied) return "declined";
  if (status !== "failed") return status === "completed" ? status : "interrupted";
  return DENIAL.test(textsOf(fieldsOf(rawOutput).content)[0] ?? "") ? "declined" : status;
}

/** Tool calls. Each update is a patch, and the first one decides what kind of item the call is. */
export class Calls {
  readonly #link: Link;
  readonly #terminals: Terminals;
  readonly #calls = new ByThread<Call>();
  readonly #delegates = new Delegates();
  /** The calls whose items may still run, by item id. */
  readonly #running = new Map<string, Call>();

  constructor(link: Link, terminals: Terminals) {
    this.#link = link;
    this.#terminals = terminals;
  }

  get(session: Thread, toolCallId: string): Call | undefined {
    return this.#calls.get(session, toolCallId);
  }

  /** `announcing` tells a `tool_call` from a `tool_call_update`. */
  update(session: Thread, patch: ToolCall, announcing: boolean): void {
    let call = this.get(session, patch.toolCallId);
    // Some models number their calls from the start in each turn, or in each message.
    const reused =
      announcing &&
      call?.item &&
      (endOf(patch) ? call.ended && call.turn !== session.turn : call.ended || call.turn !== session.turn);
    if (!call || reused) call = this.#add(session, patch);
    const update = call.early ? { ...call.early, ...patch } : patch;
    const end = endOf(update, call);
    if (update.content) call.content = this.#link.version === 2 ? update.content : undefined;
    if (update.capabilities !== undefined) call.cancellable = Boolean(fieldsOf(update.capabilities).cancel);
    const fresh = call.item === undefined;
    call.item ??= this.#itemFor(call, update);
    call.item.update(update, end);
    if (fresh) {
      call.early = undefined;
      call.onItem?.(call.item);
      call.onItem = undefined;
      this.#running.set(call.item.id, call);
    }
    if (end === undefined) return;
    if (!call.ended && !(call.item instanceof DelegationItem)) this.#delegates.observe(update);
    if (!call.ended && call.turn === session.turn) call.thread.endUnnamedMessage();
    call.ended = true;
    call.content = undefined;
    if (!(call.item instanceof CommandItem && call.item.terminal?.running && this.#link.version === 2))
      this.#running.delete(call.item.id);
  }

  /** Version 2 can add to a call's content a block at a time. */
  appendContent(session: Thread, toolCallId: string, block: unknown): void {
    const call = this.get(session, toolCallId);
    const [text] = textsOf([block]);
    if (call?.item instanceof CommandItem && text !== undefined) {
      call.item.output.stream(text, "append");
      return;
    }
    this.update(session, { toolCallId, content: [...(call?.content ?? []), block] }, false);
  }

  /** The call that a request is about. It gets no item before the agent announces it, which may be never. */
  asked(session: Thread, described: ToolCall): Call {
    const known = this.get(session, described.toolCallId);
    const call =
      known && !known.ended && (known.turn === session.turn || known.item === undefined || !described.title)
        ? known
        : this.#add(session, described);
    const diffs = listOf(described.content).filter((block) => fieldsOf(block).type === "diff");
    const preview = { ...described, status: undefined, content: diffs };
    if (call.item) call.item.preview?.(preview);
    else call.early = preview;
    return call;
  }

  /**
   * The host did not allow a call, so the agent may never announce it. It gets its item from the request, unless a
   * running call may be the same one under another id.
   */
  refused({ session, early, turn, thread }: Call): void {
    if (!early?.kind || turn !== session.turn) return;
    for (const call of this.#running.values()) if (call.thread === thread) return;
    this.update(session, { toolCallId: early.toolCallId }, false);
  }

  /** The thread of the subagent that made this update, where it comes on its parent's session with a pointer. */
  ownerOf(session: Thread, update: { _meta?: unknown }): Thread {
    const parent = this.get(session, stringOf(claudeMeta(update).parentToolUseId) ?? "")?.item;
    return parent instanceof DelegationItem ? parent.thread : session;
  }

  /** Asks the agent to stop a running call. Tells whether the call can be. */
  stop(requestId: string, itemId: string): boolean {
    const call = this.#running.get(itemId);
    const sessionId = call?.session.sessionId ?? this.#link.sessionId;
    const terminal = call?.item instanceof CommandItem ? call.item.terminal : undefined;
    if (terminal?.cancellable) this.#link.request(requestId, "terminal/cancel", { sessionId, terminalId: terminal.id });
    else if (call?.cancellable)
      this.#link.request(requestId, "tool_call/cancel", { sessionId, toolCallId: call.toolCallId });
    else return false;
    return true;
  }

  /** A thread's turn is over, or with no thread, the agent is gone. The calls that still run may never be ended. */
  flush(thread?: Thread): void {
    for (const [id, call] of this.#running) {
      if (thread && call.thread !== thread) continue;
      call.item?.flush?.();
      // Only version 2 can stop a call that outlives its turn.
      if (this.#link.version === 1) this.#running.delete(id);
    }
  }

  #add(session: Thread, update: ToolCall): Call {
    const { toolCallId } = update;
    const call = {
      toolCallId,
      session,
      turn: session.turn,
      thread: update._meta ? this.ownerOf(session, update) : session,
    };
    this.#calls.set(session, toolCallId, call);
    return call;
  }

  #itemFor(call: Call, update: ToolCall): CallItem {
    if (isCommand(update)) return new CommandItem(this.#link, call, this.#terminals);
    if (isFileChange(update)) return new FileChangeItem(this.#link, call);
    if (isDelegation(update)) return new DelegationItem(this.#link, call, update, this.#delegates);
    return new ToolItem(this.#link, call);
  }
}
