import { type DecoderContext, fieldsOf, parseJson, type Response, stringOf, wire } from "@turnwise/core/adapter";
import * as z from "zod";
import type { Conversation } from "../conversation/conversation.ts";
import type { Call } from "../conversation/scope.ts";
import type { Thread } from "../conversation/thread.ts";
import { CHANNEL, DENIAL } from "../extension/protocol.ts";
import { contentOf, type Fields, readToolResult, wordOf } from "../wire.ts";

const string = z.string().optional();

const readHello = wire(
  z.object({
    key: z.string(),
    home: z.string(),
    policy: z.boolean(),
    tools: z.array(z.string()),
    version: string,
    mode: string,
  }),
);
type Hello = ReturnType<typeof readHello>;

const readCall = wire(
  z.object({
    /** OMP's name for the subagent that makes the call. */
    agent: string,
    toolCallId: z.string(),
    toolName: z.string(),
    input: z.unknown().optional(),
    exists: z.boolean().optional(),
    paths: z.array(z.string()).optional(),
    mcp: z.object({ server: z.string(), name: string }).optional(),
  }),
);

/** A dialog in which the extension waits for a verdict or for a tool's result. */
interface Waiting {
  thread: Thread;
  call: Call;
  callId: string;
  /** The facts that have had no response. A `task` call has a check for each of its subagents. */
  facts: Set<string>;
}

/** Reads what turnwise's own extension says, and answers it. */
export class ExtensionLink {
  /** Absent until the extension has spoken, and where the agent runs without it. */
  hello: Hello | undefined;
  readonly #conversation: Conversation;
  readonly #context: DecoderContext;
  readonly #waiting = new Map<string, Waiting>();

  constructor(conversation: Conversation, context: DecoderContext) {
    this.#conversation = conversation;
    this.#context = context;
  }

  /** The extension's message, if this `extension_ui_request` holds one. */
  messageOf({ method, statusKey, statusText, title, placeholder }: Fields): Fields | undefined {
    const text = method === "setStatus" && statusKey === CHANNEL ? statusText : undefined;
    const json = stringOf(method === "input" && title === CHANNEL ? placeholder : text);
    return json === undefined ? undefined : fieldsOf(parseJson(json));
  }

  /** The prompt that gives the extension an order. A slash is escaped, since OMP looks for `/skill:` anywhere. */
  order(command: Fields): Fields {
    const json = JSON.stringify({ key: this.hello?.key, ...command }).replaceAll("/", "\\/");
    return { id: command.id, type: "prompt", message: `/${CHANNEL} ${json}`, order: true };
  }

  /** The order in a line that the host wrote. */
  orderOf({ order, message }: Fields): Fields | undefined {
    return order === true ? fieldsOf(parseJson(wordOf(message).slice(`/${CHANNEL} `.length))) : undefined;
  }

  greeted(message: Fields): Hello {
    this.hello = readHello(message);
    this.#conversation.home = this.hello.home;
    this.#conversation.appTools = new Set(this.hello.tools);
    return this.hello;
  }

  /** The extension waits in the dialog `id`. If that can't be read it is cancelled, which blocks the call. */
  asked(id: string, message: Fields, denials: string[]): void {
    try {
      if (message.type === "denials") this.#answer(id, denials.splice(0).join("\n\n"));
      else this.#open(id, message);
    } catch (error) {
      this.#answer(id, undefined);
      throw error;
    }
  }

  /** The result of a call that the agent has no events for. */
  result(message: Fields): void {
    const { agent, toolCallId, toolName } = readCall(message);
    this.#threadOf(agent).calls.endInner(toolCallId, toolName, readToolResult(message), message.isError === true);
  }

  respond(response: Response): void {
    for (const [id, { facts }] of this.#waiting) {
      if (!facts.delete(response.id)) continue;
      if (response.type === "tool.result") {
        this.#answer(id, { content: contentOf(response.content), isError: response.isError });
      } else if (response.deny !== undefined || facts.size === 0) {
        this.#withdrawFacts(facts);
        this.#answer(id, { deny: response.deny });
      }
    }
  }

  /** The host wrote an `extension_ui_response`. */
  responded({ id, value }: Fields): void {
    const waiting = this.#waiting.get(wordOf(id));
    if (!waiting) return;
    this.#waiting.delete(wordOf(id));
    const { deny } = fieldsOf(parseJson(stringOf(value) ?? "{}"));
    const { thread, call, callId } = waiting;
    if (typeof deny === "string") thread.calls.end(callId, call.name, { content: DENIAL + deny }, true, false);
  }

  /** The agent no longer waits in this dialog. */
  withdrawn(id: string): void {
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (waiting) this.#withdrawFacts(waiting.facts);
  }

  /** Gives up the dialogs of calls and subagents that have ended. pi, and a subagent of OMP's, don't say so. */
  dropEnded(): void {
    if (this.#waiting.size === 0) return;
    for (const [id, { thread, call }] of this.#waiting) {
      if (!call.ended && this.#conversation.subagents.ofItem(thread.id)?.state !== "ended") continue;
      this.withdrawn(id);
      this.#answer(id, undefined);
    }
  }

  #open(id: string, message: Fields): void {
    const { agent, toolCallId, toolName, input, ...checked } = readCall(message);
    const { report, subagents } = this.#conversation;
    const thread = this.#threadOf(agent);
    const isCheck = message.type === "check";
    const [callId, call] = thread.calls.held(toolCallId, toolName, input, isCheck ? checked : undefined);
    const items =
      call.kind === "subagent" ? subagents.ofCall(thread.id, callId, {}).map(({ item }) => item) : [call.item];
    const factId = (index: number): string => `${id}.${index}`;
    this.#waiting.set(id, { thread, call, callId, facts: new Set(items.map((_item, index) => factId(index))) });
    for (const [index, item] of items.entries()) {
      if (isCheck) report({ type: "policy.check", id: factId(index), item });
      else report({ type: "tool.call", id: factId(index), name: call.appTool ?? toolName, input, item });
    }
  }

  #threadOf(agent: string | undefined): Thread {
    return agent === undefined ? this.#conversation.root : this.#conversation.subagents.named(agent).thread;
  }

  #withdrawFacts(facts: Set<string>): void {
    const ids = [...facts];
    facts.clear();
    for (const id of ids) this.#context.report({ type: "withdrawn", id });
  }

  #answer(id: string, value: unknown): void {
    const answer = value === undefined ? { cancelled: true } : { value: JSON.stringify(value) };
    this.#context.write(JSON.stringify({ type: "extension_ui_response", id, ...answer }));
  }
}
