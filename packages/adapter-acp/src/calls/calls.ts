import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import type { Link } from "../link.ts";
import type { Terminals } from "../shell/terminal.ts";
import { ByThread, type Thread } from "../thread.ts";
import type { ToolCall } from "../wire.ts";
import type { Call, CallItem, EndStatus } from "./call.ts";
import { CommandItem } from "./command.ts";
import { Delegates } from "./delegate.ts";
import { DelegationItem } from "./delegation.ts";
import { FileChangeItem } from "./file-change.ts";
import { nameInTitle } from "./identity.ts";
import { hasInput, type ItemKind, kindOf } from "./kind.ts";
import { succeeded } from "./results.ts";
import { ToolItem } from "./tool.ts";

/** How a denial reads when it was given in a form, which names no call (Oh My Pi). */
const DENIAL = /^Tool call (?:denied|rejected) by user\b[^\n]*$/;

function endOf({ status, rawOutput }: ToolCall, call?: Call): EndStatus | undefined {
  if (status !== "completed" && status !== "failed" && status !== "cancelled") return undefined;
  if (call?.denied) return "declined";
  if (status === "cancelled") return "interrupted";
  if (status === "completed") return rawOutput != null && succeeded(rawOutput) === false ? "failed" : status;
  return DENIAL.test(textsOf(fieldsOf(rawOutput).content)[0] ?? "") ? "declined" : status;
}

/** Whether a `tool_call` with a known id is another call. Some models number theirs anew in each turn or message. */
function isAnother(call: Call, patch: ToolCall): boolean {
  if (!call.item) return false;
  if (call.turn !== call.session.turn) return call.ended === true || !endOf(patch);
  if (!call.ended || endOf(patch) || !call.announcement) return false;
  const { title, rawInput } = call.announcement;
  const same = hasInput(patch) ? JSON.stringify(patch.rawInput) === JSON.stringify(rawInput) : patch.title === title;
  if (!same || call.messagesAtResult === undefined) return !same;
  // A model that has read the result may make the same call again, and an input that is still to come tells nothing.
  return call.thread.messages > call.messagesAtResult || (patch.rawInput != null && !hasInput(patch));
}

function merged(earlier: ToolCall | undefined, patch: ToolCall): ToolCall {
  if (!earlier) return patch;
  const given = Object.entries(patch).filter(
    ([key, value]) => value != null && (key !== "rawInput" || hasInput(patch)),
  );
  return { ...earlier, ...Object.fromEntries(given) };
}

/** Tool calls. Each update is a patch, and a call gets its item as soon as they show what kind that is. */
export class Calls {
  readonly #link: Link;
  readonly #terminals: Terminals;
  readonly #calls = new ByThread<Call>();
  readonly delegates = new Delegates();
  /** The calls that were announced in the root's turn. Their inputs can be large, and are dropped at its end. */
  readonly #announced: Call[] = [];
  /** The calls that only a request has told of. Their inputs are kept until their turn is over. */
  readonly #unannounced = new Set<Call>();
  /** The announced calls that have no item yet. */
  readonly #undecided = new Set<Call>();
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
    if (!call || (announcing && isAnother(call, patch))) call = this.#add(session, patch);
    else if (patch._meta && !call.item && !call.place && call.thread === session) {
      // Only a request has told of the call, and that may not have said whose it is.
      call.thread = this.ownerOf(session, patch);
    }
    if (announcing) {
      call.announcement = { title: patch.title, rawInput: patch.rawInput };
      this.#announced.push(call);
    }
    if (announcing && call.ended && !endOf(patch)) return;
    if (call.item) {
      this.#apply(call, call.item, patch);
      return;
    }
    const update = merged(call.early, patch);
    const hasOutput = call.place !== undefined && (patch.rawOutput != null || textsOf(patch.content).length > 0);
    const kind = kindOf(update, this.#link.servers) ?? (hasOutput || endOf(update) ? "tool" : undefined);
    if (kind) {
      this.#start(call, kind, update);
      return;
    }
    call.early = { ...update, name: update.name ?? nameInTitle(update.title) };
    call.place ??= call.thread.keepPlace();
    this.#undecided.add(call);
  }

  #start(call: Call, kind: ItemKind, update: ToolCall): void {
    const item = this.#itemFor(call, kind, update);
    call.item = item;
    call.early = undefined;
    this.#undecided.delete(call);
    this.#running.set(item.id, call);
    this.#apply(call, item, update);
    call.onItem?.(item);
    call.onItem = undefined;
  }

  /** Gives a call its item by what is known so far. */
  #decide(call: Call): void {
    if (call.early) this.#start(call, kindOf(call.early, this.#link.servers) ?? "tool", call.early);
  }

  #apply(call: Call, item: CallItem, update: ToolCall): void {
    const end = endOf(update, call);
    if (update.content) call.content = this.#link.version === 2 ? update.content : undefined;
    if (update.capabilities !== undefined) call.cancellable = Boolean(fieldsOf(update.capabilities).cancel);
    item.update(update, end);
    if (end === undefined) return;
    if (!call.ended && !(item instanceof DelegationItem)) this.delegates.observe(update);
    if (!call.ended && call.turn === call.session.turn) call.thread.endUnnamedMessage();
    if (update.rawOutput != null || update.content?.length) call.messagesAtResult = call.thread.messages;
    call.ended = true;
    call.content = undefined;
    if (!(item instanceof CommandItem && item.terminal?.running && this.#link.version === 2))
      this.#running.delete(item.id);
  }

  /** Version 2 can add to a call's content a block at a time. */
  appendContent(session: Thread, toolCallId: string, block: unknown): void {
    const call = this.get(session, toolCallId);
    const [text] = textsOf([block]);
    if (call?.item instanceof CommandItem && text !== undefined) {
      call.item.output.stream(text, "append");
      return;
    }
    if (call?.item instanceof ToolItem && text !== undefined) call.item.append(text);
    else {
      // A diff or an image, which joins those before it.
      const earlier = (call?.content ?? []).filter((each) => !call?.item || textsOf([each]).length === 0);
      this.update(session, { toolCallId, content: [...earlier, block] }, false);
    }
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
    else call.early = merged(call.early, preview);
    if (this.#undecided.has(call)) this.#decide(call);
    if (!call.item) this.#unannounced.add(call);
    return call;
  }

  /** The call that a question which names none must be about: the only tool that runs in its thread. */
  onlyTool(thread: Thread): Call | undefined {
    const [call, other] = [...this.#running.values()].filter((each) => each.thread === thread);
    return !other && call?.item instanceof ToolItem ? call : undefined;
  }

  /**
   * The host did not allow a call, so the agent may never announce it. It gets its item from the request, unless a
   * running call may be the same one under another id.
   */
  refused(refusedCall: Call): void {
    const { session, early, turn, thread } = refusedCall;
    if (!early?.kind || turn !== session.turn) return;
    for (const call of this.#running.values()) if (call.thread === thread) return;
    this.#decide(refusedCall);
  }

  /** The thread of the subagent that made this update, where it comes on its parent's session with a pointer. */
  ownerOf(session: Thread, update: { _meta?: unknown }): Thread {
    const parent = this.get(session, stringOf(fieldsOf(update._meta).parentToolCallId) ?? "");
    if (parent && this.#undecided.has(parent) && parent.early) this.#start(parent, "subagent", parent.early);
    return parent?.item instanceof DelegationItem ? parent.item.thread : session;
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
    for (const call of this.#undecided) if (!thread || call.thread === thread) this.#decide(call);
    if (thread?.name === undefined) for (const call of this.#announced.splice(0)) call.announcement = undefined;
    for (const call of this.#unannounced) {
      if (thread && call.thread !== thread) continue;
      call.early &&= { ...call.early, rawInput: undefined, content: undefined };
      this.#unannounced.delete(call);
    }
    if (thread) this.delegates.turnEnded(thread);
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

  #itemFor(call: Call, kind: ItemKind, update: ToolCall): CallItem {
    if (kind === "command") return new CommandItem(this.#link, call, this.#terminals);
    if (kind === "fileChange") return new FileChangeItem(this.#link, call);
    if (kind === "subagent") return new DelegationItem(this.#link, call, update, this.delegates);
    return new ToolItem(this.#link, call);
  }
}
