import { LIMITS } from "@turnwise/core";
import {
  type Command,
  type Decoder,
  type DecoderContext,
  type Frame,
  fieldsOf,
  numberOf,
  parseLine,
  type Response,
  stringOf,
} from "@turnwise/core/adapter";
import { Conversation } from "../conversation/conversation.ts";
import { needsLogin } from "../failure.ts";
import { type Dialect, type Fields, readSubagentPayload, wordOf, wordsOf } from "../wire.ts";
import { Chunks } from "./chunks.ts";
import { Commands } from "./commands.ts";
import { Dialogs } from "./dialogs.ts";
import { decodeEvent } from "./events.ts";
import { ExtensionLink } from "./extension.ts";
import { Settings } from "./settings.ts";
import { skim } from "./skim.ts";
import { Turns } from "./turns.ts";

/** Requests that draw in a terminal and wait for nothing. */
const TERMINAL_ONLY = new Set<unknown>(["setWidget", "setStatus", "setTitle", "set_editor_text"]);
/** OMP never sends one of these amid a frame's chunks. A stray line from an extension could fall there. */
const NEVER_AMID_CHUNKS = new Set<unknown>(["response", "agent_start", "agent_end", "message_start", "message_end"]);
/** How much of stderr is kept to explain a failed start. */
const STDERR_CHARS = 2000;

/** The RPC mode of OMP or pi. This routes each frame to the part that knows it. */
export class RpcDecoder implements Decoder {
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #settings: Settings;
  readonly #turns: Turns;
  readonly #dialogs: Dialogs;
  readonly #extension: ExtensionLink;
  readonly #commands: Commands;
  readonly #chunks = new Chunks((code, message, head) => this.#lost(code, message, head));
  #stderr = "";

  constructor(dialect: Dialect, context: DecoderContext) {
    const conversation = new Conversation(dialect, (fact) => context.report(fact));
    const settings = new Settings(conversation);
    const turns = new Turns(conversation, context, {
      beforeEnd: () => settings.context(),
      recall: (ids) => this.#commands.recall(ids),
    });
    const extension = new ExtensionLink(conversation, context);
    conversation.onSpent = () => settings.cost();
    const dialogs = new Dialogs(conversation, context);
    this.#commands = new Commands({ context, conversation, turns, dialogs, settings, extension });
    this.#extension = extension;
    this.#context = context;
    this.#conversation = conversation;
    this.#settings = settings;
    this.#turns = turns;
    this.#dialogs = dialogs;
  }

  encode(command: Command): void {
    this.#commands.encode(command);
  }

  respond(response: Response): void {
    this.#extension.respond(response);
  }

  recall(id: string): void {
    this.#commands.recall([id]);
  }

  close(): void {
    this.#commands.close();
  }

  decode(frame: Frame): void {
    if (frame.ch === "out") {
      let message = skim(frame.line) ?? parseLine(frame, this.#context);
      if (message?.type === "rpc_chunk") {
        const line = this.#chunks.push(message);
        message = line === undefined ? undefined : parseLine({ ...frame, line }, this.#context);
      } else if (message && NEVER_AMID_CHUNKS.has(message.type)) this.#chunks.interrupt();
      this.#dialogs.expire(frame.t);
      if (message) this.#route(message, frame.t);
      this.#extension.dropEnded();
      this.#commands.stops.advance();
    } else if (frame.ch === "in") {
      const command = parseLine(frame, this.#context);
      if (command) this.#commands.sent(command, frame.line);
    } else if (!this.#commands.ready) {
      if (frame.ch === "err") this.#stderr = `${this.#stderr}\n${frame.line}`.slice(-STDERR_CHARS);
      else if (frame.ch === "exit" && !frame.requested) this.#failedToStart();
    }
  }

  #route(message: Fields, now: number): void {
    const conversation = this.#conversation;
    switch (message.type) {
      case "subagent_event": {
        const { id, event } = fieldsOf(message.payload);
        if (typeof id === "string") decodeEvent(conversation, conversation.subagents.named(id).thread, fieldsOf(event));
        else
          this.#context.report({
            type: "diagnostic",
            code: "malformed_message",
            message: "an event names no subagent",
          });
        break;
      }
      case "subagent_progress":
        conversation.subagents.describe(fieldsOf(fieldsOf(message.payload).progress));
        break;
      case "subagent_lifecycle":
        conversation.subagents.lifecycle(readSubagentPayload(message.payload));
        break;
      case "response":
        this.#commands.responded(message);
        break;
      case "extension_ui_request":
        this.#userInterface(message, now);
        break;
      case "ready":
        this.#negotiate(message);
        break;
      case "turnwise_version":
        this.#context.report({ type: "info", agentVersion: stringOf(message.version) });
        break;
      case "prompt_result":
        if (this.#turns.answered(wordOf(message.id), message)) this.#commands.refresh();
        else this.#turns.finished(wordOf(message.id), message);
        break;
      case "command_output":
        if (this.#turns.output(stringOf(message.text) ?? "")) this.#commands.refresh();
        break;
      case "available_commands_update":
        this.#settings.commands(message.commands);
        break;
      case "config_update":
      case "thinking_level_changed":
        this.#settings.state({ model: message.model, thinkingLevel: message.thinkingLevel ?? message.level });
        break;
      case "model_changed":
        if (this.#commands.ready) this.#commands.refresh();
        break;
      case "session_info_update":
      case "session_info_changed":
        this.#settings.title(message.title ?? message.name);
        break;
      case "host_tool_call":
      case "host_uri_request":
        this.#decline(message);
        break;
      case "host_tool_cancel":
      case "host_uri_cancel":
        break;
      case "rpc_frame_error":
        this.#lost(
          "limit_exceeded",
          `the agent dropped a ${stringOf(message.originalType) ?? "large"} frame: ${wordOf(message.error)}`,
          "",
        );
        break;
      default:
        decodeEvent(conversation, conversation.root, message, this.#turns);
    }
  }

  /** Under version 1 OMP shortens or drops a frame over 1 MiB, so version 2 is taken where it is offered. */
  #negotiate({ protocolVersion = 1, supportedProtocolVersions, maxReassembledFrameBytes }: Fields): void {
    const versions: unknown[] = Array.isArray(supportedProtocolVersions)
      ? supportedProtocolVersions
      : [protocolVersion];
    const chunked = versions.includes(2);
    if (!chunked && protocolVersion !== 1) {
      const message = `the agent speaks RPC version ${wordsOf(versions).join(", ")}, and turnwise speaks 1 and 2`;
      this.#context.report({ type: "fatal", error: { code: "protocol_error", message } });
      return;
    }
    this.#chunks.limit = Math.min(numberOf(maxReassembledFrameBytes) ?? Infinity, LIMITS.lineBytes);
    // OMP never reports the mode that it was started in, and ignores it here. It is on the line for a replay to find.
    const subscribe = { type: "set_subagent_subscription", level: "events", launchMode: this.#context.options.mode };
    this.#commands.handshake(chunked ? [{ type: "negotiate_protocol", protocolVersion: 2 }, subscribe] : [subscribe]);
  }

  #userInterface(request: Fields, now: number): void {
    const { root } = this.#conversation;
    const { method } = request;
    const own = this.#extension.messageOf(request);
    if (own) this.#fromExtension(request, own);
    else if (method === "cancel") {
      this.#dialogs.withdrawn(request.targetId);
      this.#extension.withdrawn(wordOf(request.targetId));
    } else if (method === "open_url") {
      const text = [stringOf(request.instructions), stringOf(request.url)].filter(Boolean).join("\n");
      root.notice(this.#conversation.newId(), "info", text, "open_url");
    } else if (!TERMINAL_ONLY.has(method)) {
      this.#turns.printed();
      if (method !== "notify") this.#dialogs.ask(request, now);
      else root.notice(this.#conversation.newId(), request.notifyType, stringOf(request.message) ?? "");
    }
  }

  #fromExtension(request: Fields, message: Fields): void {
    if (request.method === "input") this.#extension.asked(wordOf(request.id), message, this.#dialogs.denials);
    else if (message.type === "response") this.#commands.responded(message);
    else if (message.type === "result") this.#extension.result(message);
    else {
      const { mode, policy, version } = this.#extension.greeted(message);
      this.#settings.mode ??= mode;
      this.#dialogs.hasPolicy = policy;
      this.#context.report({ type: "info", agentVersion: version });
    }
  }

  /** OMP asks this only of a host that has registered tools or URL schemes. turnwise's would not reach subagents. */
  #decline({ type, id }: Fields): void {
    const error = "turnwise offers no host tools or URL schemes";
    const reply =
      type === "host_tool_call"
        ? { type: "host_tool_result", result: { content: [{ type: "text", text: error }] } }
        : { type: "host_uri_result", error };
    this.#context.write(JSON.stringify({ id: wordOf(id), isError: true, ...reply }));
  }

  /** A frame is gone. If its start shows that a call or a turn waits for it, that ends all the same. */
  #lost(code: string, message: string, head: string): void {
    this.#context.report({ type: "diagnostic", code, message });
    const [, id, command] = /^\{"id":"([^"\\]*)","type":"response","command":"(\w+)"/.exec(head) ?? [];
    if (command !== undefined) this.#commands.responded({ id, command, success: false, error: message });
    else if (head.startsWith('{"type":"agent_end"')) this.#turns.runEnded(true);
  }

  /** Other causes are left to the runtime, which reports the exit code and stderr. */
  #failedToStart(): void {
    const message = this.#stderr.trim();
    const resuming = this.#context.options.resume !== undefined && /session/i.test(message);
    const code = needsLogin(message) ? "auth_required" : resuming ? "resume_failed" : undefined;
    if (code) this.#context.report({ type: "fatal", error: { code, message } });
  }
}
