import { TurnwiseError } from "@turnwise/core";
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import { Calls } from "./calls/calls.ts";
import { Capabilities } from "./capabilities.ts";
import { Children } from "./children.ts";
import { textOfBlock } from "./content.ts";
import { Handshake } from "./handshake.ts";
import type { Link } from "./link.ts";
import { Notes } from "./notes.ts";
import { Prompts } from "./prompts.ts";
import { Requests } from "./requests/requests.ts";
import { Settings, slashCommandsOf } from "./settings.ts";
import { Terminals } from "./shell/terminal.ts";
import { Thread } from "./thread.ts";
import { Turns } from "./turns.ts";
import type { Fields } from "./values.ts";
import * as wire from "./wire.ts";

/** The parts of the decoder, and the `session/update` notifications that feed them. */
export class Conversation {
  readonly root: Thread;
  readonly terminals = new Terminals();
  readonly calls: Calls;
  readonly requests: Requests;
  readonly turns: Turns;
  readonly settings: Settings;
  readonly capabilities: Capabilities;
  readonly prompts = new Prompts();
  readonly handshake: Handshake;
  readonly children: Children;
  readonly #link: Link;
  readonly #notes: Notes;
  #modeChanges = 0;

  constructor(link: Link) {
    this.#link = link;
    this.#notes = new Notes(link);
    this.root = new Thread(link);
    this.calls = new Calls(link, this.terminals);
    this.requests = new Requests(link, this.calls);
    this.turns = new Turns(link, this.root, () => this.#turnEnded(this.root));
    this.settings = new Settings(link, () => {
      this.turns.model = stringOf(this.settings.option("model")?.value);
      this.capabilities.publish();
      if (this.handshake.ready) this.#keepPolicyMode();
    });
    this.capabilities = new Capabilities(link, this.settings);
    this.handshake = new Handshake(link, this.turns, this.settings, this.capabilities, this.prompts);
    this.children = new Children(link, () => this.capabilities.declare({ stop: true }));
  }

  /** The thread of an ACP session. Until the root's id is known, whatever is no child is the root. */
  threadOf(sessionId: unknown): Thread {
    if (sessionId === this.#link.sessionId) return this.root;
    const child = this.children.get(sessionId);
    const thread = child?.thread ?? this.calls.delegates.threadOf(sessionId);
    if (thread) return thread;
    if (typeof sessionId !== "string" || this.#link.sessionId === undefined) return this.root;
    const adopted = this.calls.delegates.adopt(sessionId);
    if (adopted) return adopted;
    this.#link.diagnose("unknown_session", `the agent has not announced the session ${sessionId}`);
    return this.children.add(sessionId).thread;
  }

  /** Whether a cancel of `target` ends the work of `thread` too: it is that thread, or a foreground descendant. */
  dependsOn(thread: Thread, target: Thread): boolean {
    for (let each: Thread | undefined = thread; each; each = each.parent) {
      if (each === target) return true;
      if (each.detached) return false;
    }
    return false;
  }

  update(session: Thread, update: Fields): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.#chunk(session, "assistant", update);
        break;
      case "agent_thought_chunk":
        this.#chunk(session, "reasoning", update);
        break;
      case "tool_call":
      case "tool_call_update":
        this.toolCall(session, wire.readToolCall(update), update.sessionUpdate === "tool_call");
        break;
      case "terminal_output_chunk": {
        const { terminalId, data } = wire.readTerminalChunk(update);
        this.terminals.of(session, terminalId).append(data);
        break;
      }
      case "terminal_update": {
        const terminal = wire.readTerminal(update);
        this.terminals.of(session, terminal.terminalId).update(terminal);
        break;
      }
      case "tool_call_content_chunk": {
        const { toolCallId, content } = wire.readContentChunk(update);
        this.calls.appendContent(session, toolCallId, content);
        break;
      }
      case "agent_message":
        this.#message(session, "assistant", update);
        break;
      case "agent_thought":
        this.#message(session, "reasoning", update);
        break;
      case "user_message":
      case "user_message_chunk":
        this.#userMessage(session, update);
        break;
      case "state_update":
        this.#state(session, wire.readState(update));
        break;
      case "subagent_update":
        this.#subagent(session, wire.readSubagent(update));
        break;
      case "session_message":
      case "session_message_chunk":
        this.children.message(session, wire.readSessionMessage(update), update.sessionUpdate !== "session_message");
        break;
      case "plan":
      case "plan_update":
      case "plan_removed":
        this.#enter(session);
        this.#notes.plan(session, update.plan ?? update);
        break;
      case "notice":
        this.#notes.notice(session, update);
        break;
      case "compaction_update":
      case "compaction_summary_chunk":
        this.#enter(session);
        this.#notes.compaction(session, update);
        break;
      default:
        this.#info(session, update);
        break;
    }
  }

  /** Updates about the session as a whole. A child's are not the session's. */
  #info(session: Thread, update: Fields): void {
    const link = this.#link;
    const root = session === this.root;
    switch (update.sessionUpdate) {
      case "usage_update": {
        const { used, size, cost } = wire.readContextUse(update);
        const costUsd = cost?.currency === "USD" ? cost.amount : undefined;
        if (!root) break;
        link.report({ type: "info", context: size ? { used, size } : { used }, costUsd });
        if (cost && fieldsOf(update._meta)["_claude/origin"]) link.startsTurns = true;
        if (cost) this.turns.costReported();
        break;
      }
      case "available_commands_update":
        if (root) link.report({ type: "info", slashCommands: slashCommandsOf(update.availableCommands) });
        break;
      case "config_option_update":
        if (root) this.settings.read(update);
        break;
      case "current_mode_update":
        if (root) this.settings.select("mode", update.currentModeId ?? update.modeId);
        break;
      case "session_info_update":
        if (root && update.title !== undefined) link.report({ type: "info", title: stringOf(update.title) ?? "" });
        if (root && fieldsOf(fieldsOf(fieldsOf(update._meta).codex).threadStatus).type === "systemError")
          this.turns.markFailed();
        break;
      case "replay_complete":
        if (root) this.turns.replay(false);
        break;
      case "cursor_update":
      case "prompt_suggestions_update":
        break;
      default: {
        const name = stringOf(update.sessionUpdate);
        if (name === undefined) throw new TurnwiseError("malformed_message", "an update has no `sessionUpdate`");
        if (!/^_[\w.-]+\//.test(name)) link.diagnose("unknown_message", `unknown update ${name}`);
      }
    }
  }

  /** An agent can change its own mode, as when it leaves plan mode. */
  #keepPolicyMode(): void {
    const safer = this.settings.saferMode(this.settings.option("mode")?.value);
    if (safer !== undefined) this.settings.change(`${this.#link.run}/mode/${++this.#modeChanges}`, "mode", safer);
  }

  #enter(session: Thread): void {
    if (session === this.root) this.turns.enter();
  }

  #chunk(session: Thread, kind: "assistant" | "reasoning", update: Fields): void {
    const { messageId, content } = update;
    const plain = fieldsOf(content).text;
    const text = typeof plain === "string" ? plain : textOfBlock(wire.readMessageChunk(update).content);
    const thread = update._meta ? this.calls.ownerOf(session, update) : session;
    this.#enter(thread);
    thread.append(kind, stringOf(messageId), text);
  }

  #message(session: Thread, kind: "assistant" | "reasoning", update: Fields): void {
    const { messageId, content } = wire.readMessage(update);
    if (content === undefined) return;
    this.#enter(session);
    session.replace(kind, messageId, listOf(content).map(textOfBlock).join(""));
  }

  #userMessage(session: Thread, update: Fields): void {
    const whole = update.sessionUpdate === "user_message";
    const blocks = whole ? listOf(wire.readMessage(update).content) : [wire.readMessageChunk(update).content];
    if (session === this.root) this.turns.userMessage(stringOf(update.messageId), blocks, whole);
    else this.children.prompted(session, stringOf(update.messageId) ?? "", blocks, whole);
  }

  toolCall(session: Thread, update: wire.ToolCall, announcing: boolean): void {
    // Late news of a known call opens no turn.
    if (announcing || !this.calls.get(session, update.toolCallId)?.item) this.#enter(session);
    this.calls.update(session, update, announcing);
  }

  #subagent(session: Thread, update: wire.SubagentUpdate): void {
    if (!this.children.get(update.sessionId)?.thread.parent) this.#enter(session);
    this.children.update(session, update);
    const child = this.children.get(update.sessionId);
    if (child && update.state) this.#state(child.thread, update.state);
  }

  #state(session: Thread, state: wire.State): void {
    // The list comes first: it says what the end of the turn must leave running.
    for (const work of listOf(state.background)) {
      const { sessionId, terminalId, toolCallId } = fieldsOf(work);
      if (typeof terminalId === "string") this.terminals.of(session, terminalId).list();
      else if (typeof toolCallId === "string") this.calls.get(session, toolCallId)?.item?.listed?.();
      else this.children.listed(sessionId);
    }
    const child = this.children.get(session.sessionId);
    if (!child) {
      this.turns.stateChanged(state);
      return;
    }
    this.children.stateChanged(child, state);
    if (session.idle) this.#turnEnded(session);
  }

  #turnEnded(thread: Thread): void {
    this.calls.flush(thread);
    this.requests.cancel((each) => each === thread);
  }
}
