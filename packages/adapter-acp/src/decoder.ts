import type { CancelNotification } from "@agentclientprotocol/sdk/unstable";
import { TurnwiseError } from "@turnwise/core";
import {
  type Command,
  type Decoder,
  type DecoderContext,
  type Frame,
  fieldsOf,
  isRecord,
  listOf,
  parseLine,
  stringOf,
} from "@turnwise/core/adapter";
import { DeltaLines, isRpcId, PendingCalls, RPC_ERROR, type RpcId } from "@turnwise/core/kit";
import { blockOfPart } from "./content.ts";
import { Conversation } from "./conversation.ts";
import { BUILT_IN } from "./extensions/built-in.ts";
import { ExtensionClient } from "./extensions/client.ts";
import type { AcpAsk } from "./extensions/extension.ts";
import { Extensions } from "./extensions/extensions.ts";
import { failureOfRpc } from "./failure.ts";
import { Link, type Response } from "./link.ts";
import type { AcpOptions } from "./options.ts";
import { askForm } from "./requests/form.ts";
import { askPermission } from "./requests/permission.ts";
import { SessionLists } from "./session-list.ts";
import type { Terminal } from "./shell/terminal.ts";
import type { Fields } from "./values.ts";
import { readForm, readPermission, readToolCall } from "./wire.ts";

const STEER = "_session/steering";
const CHUNK_TEXT = ["params", "update", "content", "text"];
/** Learning a line costs more than it saves on a message of up to this many chunks. */
const SHORT_MESSAGE = 3;
const HANDSHAKE = /^(?:initialize|authenticate|auth\/login|session\/(?:new|load|resume|fork|set_\w+))$/;
const SERVICE = /^(?:fs\/(?:read|write)_text_file|terminal\/(?:create|output|wait_for_exit|kill|release))$/;
/** Notifications that say nothing about the conversation. A name such as `_vendor/event` or `vendor/notify/event` is an agent's own extension. */
const NOISE = /^(?:_[\w.-]+\/|\w+\/notify\/|\$\/|elicitation\/complete$)/;

/** JSON-RPC in both directions. The two sides number their requests apart, so an id means nothing without its frame. */
export class AcpDecoder implements Decoder {
  readonly #link: Link;
  readonly #conversation: Conversation;
  readonly #lists: SessionLists;
  readonly #client: ExtensionClient;
  readonly #extensions: Extensions;
  /** Gives the parameters of a chunk like the line at hand, to put its text into. */
  readonly #chunks = new DeltaLines<{ sessionId: unknown; update: Fields; content: Record<string, unknown> }>();
  #chunksInRow = 0;
  /** The host's requests that the agent has not answered. */
  readonly #sent: PendingCalls<{ method: string; params: Fields }>;
  /** The agent's requests for what a terminal of the host's has printed, or how it ended. */
  readonly #polls = new Map<RpcId, Terminal>();
  /** The `stop` commands that were written as a notification, which gets no answer. */
  readonly #stops: string[] = [];

  constructor(context: DecoderContext, options: AcpOptions) {
    this.#link = new Link(context, options);
    this.#conversation = new Conversation(this.#link);
    this.#sent = new PendingCalls(context, {
      name: ({ method }) => method,
      isHandshake: ({ method }) => this.#isHandshake(method),
    });
    this.#client = new ExtensionClient(this.#link, this.#conversation);
    this.#extensions = new Extensions([...(options.extensions ?? []), ...BUILT_IN].map((each) => each(this.#client)));
    this.#lists = new SessionLists(this.#link);
  }

  decode(frame: Frame): void {
    if (frame.ch === "exit") this.#conversation.calls.flush();
    if (frame.ch !== "out" && frame.ch !== "in") return;
    const chunk = frame.ch === "out" && this.#chunksInRow > 0 ? this.#chunks.read(frame.line) : undefined;
    if (chunk) {
      chunk.value.content.text = chunk.text;
      this.#updated(chunk.value.sessionId, chunk.value.update);
      return;
    }
    const message = parseLine(frame, this.#link.context);
    if (!message) return;
    const { id, method, params } = message;
    if (frame.ch === "in") this.#written(message);
    else if (method === "session/update" && id === undefined) {
      const { sessionId } = fieldsOf(params);
      const update = fieldsOf(fieldsOf(params).update);
      const isChunk = update.sessionUpdate === "agent_message_chunk" || update.sessionUpdate === "agent_thought_chunk";
      this.#chunksInRow = isChunk ? this.#chunksInRow + 1 : 0;
      if (this.#chunksInRow > SHORT_MESSAGE)
        this.#chunks.learn(frame.line, CHUNK_TEXT, { sessionId, update, content: fieldsOf(update.content) });
      this.#updated(sessionId, update);
    } else if (typeof method !== "string") this.#answered(message);
    else if (isRpcId(id)) this.#asked(id, method, params);
    else this.#notified(method, fieldsOf(params));
  }

  encode(command: Command): void {
    const link = this.#link;
    const { handshake, prompts, requests, settings } = this.#conversation;
    const { sessionId = "" } = link;
    switch (command.type) {
      case "start":
        handshake.start(command.id);
        break;
      case "prompt":
        link.request(command.id, "session/prompt", {
          sessionId,
          prompt: prompts.blocks(command.parts, command.context),
        });
        break;
      case "steer": {
        const _meta = { steering: { idleBehavior: "promptRequired" } };
        link.request(command.id, STEER, { sessionId, prompt: command.parts.map(blockOfPart), _meta });
        break;
      }
      case "interrupt":
        link.notify("session/cancel", { sessionId } satisfies CancelNotification);
        break;
      case "answer":
        requests.answer(command);
        break;
      case "setOption":
        settings.change(command.id, command.option, command.value);
        break;
      case "stop":
        this.#stop(command.id, command.item);
        break;
      case "listSessions":
        this.#lists.start(command.id);
        break;
      default:
        throw new TurnwiseError("unsupported", `The Agent Client Protocol has no way to ${command.type}.`);
    }
  }

  recall(id: string): void {
    this.#conversation.turns.recall(id);
  }

  /** An agent with no `session/close` is ended as it stands, since a cancel makes Gemini CLI forget the turn. */
  close(): void {
    if (!this.#conversation.handshake.close()) this.#link.report({ type: "closed" });
  }

  #updated(sessionId: unknown, given: Fields): void {
    const conversation = this.#conversation;
    const update = this.#extensions.update(given, sessionId);
    if (!update) return;
    const session = conversation.threadOf(sessionId);
    const announcing = update.sessionUpdate === "tool_call";
    if (announcing || update.sessionUpdate === "tool_call_update")
      conversation.toolCall(session, this.#extensions.call(readToolCall(update)), announcing);
    else conversation.update(session, update);
  }

  #stop(id: string, item: string): void {
    const child = this.#conversation.children.ofItem(item);
    if (child?.cancellable) {
      this.#stops.push(id);
      this.#link.notify("session/cancel", { sessionId: child.thread.sessionId });
    } else if (!this.#conversation.calls.stop(id, item)) {
      throw new TurnwiseError("unsupported", "The agent offers no way to stop this item by itself.");
    }
  }

  #written({ id, method, params: raw, result }: Fields): void {
    const { handshake, requests, turns } = this.#conversation;
    const params = fieldsOf(raw);
    if (method === "session/cancel") this.#cancelled(params.sessionId);
    if (method === "terminal/cancel" && typeof params.terminalId === "string")
      this.#conversation.terminals.of(this.#conversation.threadOf(params.sessionId), params.terminalId).stopped = true;
    if (!isRpcId(id)) return;
    if (typeof method !== "string") {
      requests.answered(id, result);
      if (isRecord(result)) this.#polls.get(id)?.answered(result);
      this.#polls.delete(id);
      return;
    }
    this.#sent.sent(id, { method, params });
    if (method === "session/prompt" || method === STEER) {
      this.#link.sessionId ??= stringOf(params.sessionId);
      turns.sent(String(id), params, method === STEER);
    } else handshake.sent(String(id), method, params);
  }

  #cancelled(sessionId: unknown): void {
    const conversation = this.#conversation;
    const target = conversation.threadOf(sessionId);
    const stop = target === conversation.root ? undefined : this.#stops.shift();
    if (target === conversation.root) conversation.turns.cancel();
    else if (stop !== undefined) this.#link.report({ type: "reply", id: stop });
    conversation.requests.cancel((thread) => conversation.dependsOn(thread, target));
  }

  #answered(message: Fields): void {
    const { result, error } = message;
    // An agent that can't read a request answers with no id. The handshake has only one request open at a time.
    const id = message.id ?? (error && !this.#conversation.handshake.ready ? this.#sent.find(() => true) : undefined);
    const response =
      error == null ? { result } : { error: this.#conversation.handshake.withLoginHint(failureOfRpc(error)) };
    const known = this.#sent.answered(id, ({ method, params }, rpcId) =>
      this.#readResponse(String(rpcId), method, params, response),
    );
    if (!known) this.#unexpected(response);
  }

  #isHandshake(method: string): boolean {
    return !this.#conversation.handshake.ready && HANDSHAKE.test(method);
  }

  #readResponse(id: string, method: string, params: Fields, given: Response): undefined {
    const { handshake, settings, turns } = this.#conversation;
    const response = this.#translated(method, given);
    if (method === "session/prompt") this.#client.promptAnswered(params, response.error);
    if (method === "session/close" || method === "session/delete") this.#link.report({ type: "closed" });
    if (method.startsWith("session/set_") && !response.error) settings.changed(params, fieldsOf(response.result));
    if (method === "session/prompt") turns.promptAnswered(id, response);
    else if (method === STEER) turns.steerAnswered(id, params, response);
    else if (method === "session/list") this.#lists.answered(id, response);
    else if (this.#isHandshake(method)) handshake.answered(method, params, response);
    else this.#link.report({ type: "reply", id, error: response.error });
  }

  #translated(method: string, { result, error }: Response): Response {
    if (!error) return { result: isRecord(result) ? this.#extensions.result(method, result) : result };
    if (method === "session/prompt") this.#extensions.result(method, { stopReason: "error" });
    return { error };
  }

  /** A response to no request that was seen. In a capture of the agent's side alone, its shape says what it answers. */
  #unexpected({ result, error }: Response): void {
    const { handshake, turns } = this.#conversation;
    const { protocolVersion, sessionId, stopReason, usage } = fieldsOf(result);
    if (this.#link.run !== undefined) {
      const reason = error ? `an error that answers no request: ${error.message}` : "a message that answers no request";
      this.#link.diagnose("unknown_message", reason);
    } else if (protocolVersion !== undefined)
      handshake.answered("initialize", {}, this.#translated("initialize", { result }));
    else if (sessionId !== undefined)
      handshake.answered("session/new", {}, this.#translated("session/new", { result }));
    else if (stopReason !== undefined || error) turns.end({ stopReason: stringOf(stopReason), usage, error });
  }

  #asked(id: RpcId, method: string, params: unknown): void {
    const conversation = this.#conversation;
    const { requests, root, turns } = conversation;
    if (SERVICE.test(method)) {
      this.#serve(id, method, fieldsOf(params));
      return;
    }
    try {
      const reply = this.#replyTo(method, params);
      if (!reply) {
        this.#link.refuse(id, RPC_ERROR.methodNotFound, `Method not found: ${method}`);
        if (reply === undefined)
          this.#link.diagnose("unknown_message", `the agent called ${method}, which turnwise lacks`);
      } else if ("result" in reply) this.#link.respond(id, reply.result);
      else {
        const session = conversation.threadOf(fieldsOf(params).sessionId);
        const { call } = reply.ask;
        if (session === root) turns.enter();
        requests.open(id, session, { ...reply.ask, call: call && this.#extensions.call(call) });
      }
    } catch (thrown) {
      this.#link.refuse(id, RPC_ERROR.invalidParams, `Invalid params: ${(thrown as Error).message}`);
      throw thrown;
    }
    // The request may have crossed the host's cancel.
    if (turns.cancelled) requests.cancel((thread) => conversation.dependsOn(thread, root));
  }

  #replyTo(method: string, params: unknown): { result: object } | { ask: AcpAsk } | null | undefined {
    const extended = this.#extensions.request(method, fieldsOf(params));
    if (extended !== undefined) return extended;
    if (method === "elicitation/create") return { ask: askForm(readForm(params)) };
    if (method !== "session/request_permission") return undefined;
    return { ask: askPermission(readPermission(params), (message) => this.#extensions.denial(message)) };
  }

  #serve(id: RpcId, method: string, params: Fields): void {
    const { fs, terminal } = this.#link.options;
    const { sessionId, terminalId } = params;
    if (typeof terminalId === "string" && (method === "terminal/output" || method === "terminal/wait_for_exit"))
      this.#polls.set(id, this.#conversation.terminals.of(this.#conversation.threadOf(sessionId), terminalId));
    const offered = method.startsWith("terminal/") ? terminal : method === "fs/read_text_file" ? fs : fs === true;
    // Agents try these although they were not offered, and do the work themselves when refused.
    if (offered) this.#link.context.serve({ id, method, params });
    else this.#link.refuse(id, RPC_ERROR.methodNotFound, `Method not found: ${method}`);
  }

  #notified(method: string, params: Fields): void {
    const { handshake, requests } = this.#conversation;
    const { requestId, state, accounts, authStatus } = params;
    if (this.#extensions.notify(method, params)) return;
    if (method === "$/cancel_request" && isRpcId(requestId)) requests.withdrawn(requestId);
    else if (method === "auth/status_update") {
      const label = stringOf(fieldsOf(listOf(accounts)[0]).label);
      if (state !== "unknown") handshake.loginChanged(state !== "unauthenticated", label);
    } else if (method === "_auth/status_update") {
      const { kind, label } = fieldsOf(authStatus);
      handshake.loginChanged(kind !== "none", stringOf(label));
    } else if (!NOISE.test(method)) this.#link.diagnose("unknown_message", `unknown notification ${method}`);
  }
}
