import { TurnwiseError } from "@turnwise/core";
import {
  type Command,
  type Decoder,
  type DecoderContext,
  type Frame,
  fieldsOf,
  parseLine,
  type Response,
  stringOf,
} from "@turnwise/core/adapter";
import { Conversation, hasResults } from "../conversation/conversation.ts";
import { failureOfResult } from "../conversation/failures.ts";
import { lastRun, type Run } from "../conversation/subagents.ts";
import { FINDINGS, readFindings } from "../resume/findings.ts";
import { type Fields, labelOf } from "../values.ts";
import {
  type Message,
  readControlResponse,
  readHandshake,
  readInit,
  readLifecycle,
  readMessage,
  readRateLimit,
  readRequestId,
  readResult,
  readTask,
  readTaskList,
} from "../wire.ts";
import { Children } from "./children.ts";
import { Controls } from "./controls.ts";
import { deltaOf, isSilent } from "./deltas.ts";
import { Info } from "./info.ts";
import { ASIDE, contextMessage, userMessage } from "./lines.ts";
import { IGNORED, noticeOf } from "./notices.ts";
import { subagentFolder } from "./paths.ts";
import { MODEL_QUERY, Queries } from "./queries.ts";
import { Requests } from "./requests.ts";
import { Root } from "./root.ts";
import { RootSpending } from "./spending.ts";
import { Stream } from "./stream.ts";
import { Tasks } from "./tasks.ts";
import { Turns } from "./turns.ts";

/** Claude Code's stream-json protocol. This routes each line to the part that knows what it means. */
export class ClaudeDecoder implements Decoder {
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #info: Info;
  readonly #turns: Turns;
  readonly #spending: RootSpending;
  readonly #stream: Stream;
  readonly #root: Root;
  readonly #children: Children;
  readonly #tasks: Tasks;
  readonly #queries: Queries;
  readonly #requests: Requests;
  readonly #controls: Controls;
  /** The subagents' messages that stdout has brought. A repeat must not join a later run. */
  readonly #childRows = new Set<string>();
  /** Ends the turn of a `/model`, which waits until the agent has told its new model. */
  #heldEnd: (() => void) | undefined;

  constructor(context: DecoderContext, allowsBypass: boolean) {
    const report = context.report.bind(context);
    this.#context = context;
    this.#conversation = new Conversation(report);
    this.#info = new Info(report, allowsBypass);
    this.#turns = new Turns(report);
    this.#spending = new RootSpending(report);
    this.#stream = new Stream(report, this.#spending);
    this.#root = new Root(this.#conversation, this.#turns, this.#stream, this.#spending);
    this.#children = new Children(context, this.#conversation);
    this.#tasks = new Tasks(context, this.#conversation, this.#children, this.#turns);
    this.#queries = new Queries(context);
    this.#requests = new Requests(context, this.#conversation, this.#queries);
    this.#controls = new Controls(context, this.#info, this.#turns, this.#tasks, this.#queries);
  }

  decode(frame: Frame): void {
    if (frame.ch === "out" && this.#turns.running && this.#streamed(frame.line)) return;
    if (frame.ch === "out" || frame.ch === "in") {
      const line = parseLine(frame, this.#context);
      if (line && frame.ch === "out") this.#fromAgent(line);
      else if (line) this.#fromHost(line);
    } else if (frame.ch === "file") this.#children.line(frame);
    else if (frame.ch === "exit") {
      this.#releaseEnd();
      this.#children.flush();
      this.#tasks.flush();
    }
  }

  encode(command: Command): void {
    const { id } = command;
    switch (command.type) {
      case "start":
        this.#controls.start(id);
        break;
      case "prompt":
      case "steer": {
        const context = command.type === "prompt" ? command.context : undefined;
        const literal = this.#context.options.literalPrompts ? { client_composed: true } : undefined;
        if (context) this.#context.write(contextMessage(contextIdOf(id), context));
        this.#context.write(userMessage(id, command.parts, literal));
        break;
      }
      case "interrupt":
        this.#controls.write(id, { subtype: "interrupt" });
        break;
      case "answer":
        this.#requests.answer(command);
        break;
      case "setOption":
        this.#controls.setOption(command);
        break;
      case "stop":
        this.#tasks.stop(id, command.item);
        break;
      case "compact": {
        const text = `/compact ${command.instructions ?? ""}`.trim();
        this.#context.write(userMessage(id, [{ type: "text", text }], { [ASIDE]: true }));
        break;
      }
      case "rewind":
        this.#controls.rewind(id, command.turns);
        break;
      default:
        throw new TurnwiseError("unsupported", `Claude Code has no "${command.type}".`);
    }
  }

  respond(response: Response): void {
    this.#requests.respond(response);
  }

  recall(id: string): void {
    this.#controls.write(`recall-${id}`, { subtype: "cancel_async_message", message_uuid: id });
  }

  close(): void {
    this.#controls.close();
  }

  /** Takes in the commonest lines without parsing them. False for any other. */
  #streamed(line: string): boolean {
    const delta = deltaOf(line);
    if (!delta) return isSilent(line);
    if (!this.#turns.aside) this.#stream.add(delta.index, delta.kind, delta.text);
    return true;
  }

  #fromHost(line: Fields): void {
    this.#turns.hosted = true;
    if (line.type === "user") {
      this.#turns.sent(this.#conversation.idOf(line), readMessage(line).message.content, line[ASIDE] === true);
    } else if (line.type === "control_request") {
      this.#conversation.calls.judged ||= fieldsOf(line.request).hooks !== undefined;
      this.#controls.sent(line);
    } else if (line.type === "control_response") {
      const { request_id: id, response } = readControlResponse(line).response;
      this.#requests.answered(id, fieldsOf(response));
    } else if (line[FINDINGS]) this.#controls.resumed(readFindings(line[FINDINGS]));
  }

  #fromAgent(line: Fields): void {
    if (this.#heldEnd && (line.state === "started" || line.subtype === "init")) this.#releaseEnd();
    switch (line.type) {
      case "stream_event":
        if (line.parent_tool_use_id || this.#turns.aside) return;
        if (!this.#turns.running) this.#turns.ensure();
        this.#stream.event(line);
        break;
      case "assistant":
        this.#assistant(readMessage(line));
        break;
      case "user":
        this.#user(readMessage(line));
        break;
      case "system":
        this.#system(line);
        break;
      case "command_lifecycle": {
        const { command_uuid: id, state, session_id: session } = readLifecycle(line);
        if (state === "started") this.#info.turnStarting(session);
        this.#turns.lifecycle(id, state);
        break;
      }
      case "result":
        this.#result(line);
        break;
      case "control_request":
        this.#requests.asked(readRequestId(line).request_id, line.request);
        break;
      case "control_cancel_request":
        this.#requests.withdrawn(readRequestId(line).request_id);
        break;
      case "control_response":
        this.#controls.answered(line);
        break;
      case "rate_limit_event": {
        const { rate_limit_info: info } = readRateLimit(line);
        this.#info.rateLimits(info, info.unifiedWindows ?? {});
        break;
      }
      case "conversation_reset":
        this.#conversation.notice(this.#conversation.idOf(line), {}, "info", "The context was cleared.", "reset");
        break;
      default:
        this.#unknown(line.type);
    }
  }

  #system(line: Fields): void {
    switch (line.subtype) {
      case "status":
        this.#info.set("mode", stringOf(line.permissionMode));
        if (!isFromSubagent(line)) this.#root.status(line);
        break;
      case "thinking_tokens":
        return;
      case "init":
        this.#init(line);
        break;
      case "task_started":
        this.#tasks.started(readTask(line));
        break;
      case "task_progress":
        if (line.usage) this.#spending.delegated = true;
        if (line.workflow_progress) this.#tasks.progress(readTask(line));
        break;
      case "task_updated":
        this.#tasks.updated(readTask(line));
        break;
      case "task_notification":
        this.#tasks.notified(readTask(line));
        break;
      case "background_tasks_changed":
        this.#tasks.listed(new Set(readTaskList(line).tasks.map((task) => task.task_id)));
        break;
      case "session_state_changed":
        if (line.state === "idle") this.#turns.idle();
        break;
      case "session_title_changed":
        this.#context.report({ type: "info", title: stringOf(line.title) ?? "" });
        break;
      case "commands_changed":
        this.#info.commands(readHandshake(line));
        break;
      case "compact_boundary": {
        const run = this.#runOf(line);
        if (run) this.#conversation.compaction(this.#conversation.idOf(line), line, run);
        else this.#root.boundary(line);
        break;
      }
      default:
        this.#notice(line);
    }
  }

  #init(line: Fields): void {
    const init = readInit(line);
    const { capabilities } = line;
    this.#info.init(init);
    if (this.#turns.hosted) this.#children.folder = subagentFolder(init, this.#context.folders[0]);
    const announces = Array.isArray(capabilities) && capabilities.includes("msg_lifecycle_v1");
    this.#turns.begin(this.#conversation.idOf(line), announces);
  }

  #assistant(row: Message): void {
    if (!isFromSubagent(row)) {
      this.#root.assistant(row);
      return;
    }
    const run = this.#runOf(row);
    if (!run) {
      this.#unknown("assistant, of no subagent that has started");
      return;
    }
    if (row.uuid && this.#childRows.size === this.#childRows.add(row.uuid).size) return;
    const lane = { thread: run.thread, turn: run.turn };
    this.#conversation.assistant(row, lane);
    this.#conversation.usage(row, lane);
    this.#spending.delegated = true;
  }

  #user(row: Message): void {
    this.#conversation.retract(row);
    if (!hasResults(row)) {
      if (!isFromSubagent(row)) this.#root.user(row);
      return;
    }
    for (const [call, outcome] of this.#conversation.results(row)) {
      this.#requests.callEnded(call.id, outcome.status);
      this.#tasks.result(call, outcome);
      this.#conversation.calls.finish(call, outcome);
    }
  }

  #result(line: Fields): void {
    const result = readResult(line);
    if (this.#controls.handshaking && result.is_error && !this.#turns.running) {
      const error = failureOfResult(result);
      const lost = this.#context.options.resume !== undefined || /No conversation found|--resume/.test(error.message);
      this.#context.report({ type: "fatal", error: lost ? { ...error, code: "resume_failed" } : error });
      return;
    }
    this.#root.close();
    this.#info.result(result, this.#spending.context);
    this.#tasks.refresh();
    const usage = this.#spending.total(result);
    this.#heldEnd = () => this.#turns.end(result, usage);
    if (result.local_command !== "model") this.#releaseEnd();
    else {
      this.#queries.ask(`model-${this.#conversation.idOf(line)}`, MODEL_QUERY, (answer) => {
        this.#info.set("model", stringOf(answer?.model));
        this.#releaseEnd();
      });
    }
  }

  #releaseEnd(): void {
    const end = this.#heldEnd;
    this.#heldEnd = undefined;
    end?.();
    this.#controls.finishClosing();
  }

  #notice(line: Fields): void {
    const code = labelOf(line.subtype);
    if (IGNORED.has(code)) return;
    this.#conversation.retract(line);
    const notice = noticeOf(line);
    if (!notice) {
      if (code !== "hook_response") this.#unknown(`system/${code}`);
      return;
    }
    const run = this.#runOf(line);
    if (code === "model_refusal_fallback" && line.scope !== "local")
      this.#info.set("model", stringOf(line.fallback_model));
    if (!run && code === "api_retry") this.#stream.abandon();
    const lane = { thread: run?.thread, turn: run?.turn };
    this.#conversation.notice(this.#conversation.idOf(line), lane, notice.level, notice.text, code);
  }

  #unknown(type: unknown): void {
    if (IGNORED.has(labelOf(type))) return;
    this.#context.report({ type: "diagnostic", code: "unknown_message", message: `unknown message: ${labelOf(type)}` });
  }

  /** A woken subagent's lines keep the id of its first call, which may be an earlier process's. */
  #runOf(line: Fields): Run | undefined {
    const { subagents } = this.#conversation;
    const subagent =
      subagents.byAgentId(stringOf(line.agent_id)) ?? subagents.byItem(stringOf(line.parent_tool_use_id));
    return subagent && lastRun(subagent);
  }
}

const isFromSubagent = (line: Fields): boolean => Boolean(line.parent_tool_use_id ?? line.agent_id);

/** A UUID that differs from the prompt's in its version digit, since a decoder has no randomness. */
const contextIdOf = (prompt: string): string => `${prompt.slice(0, 14)}8${prompt.slice(15)}`;
