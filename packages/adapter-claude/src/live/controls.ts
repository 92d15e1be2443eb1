import { type Failure, type Turn, TurnwiseError } from "@turnwise/core";
import { type CommandOf, type DecoderContext, fieldsOf, stringOf } from "@turnwise/core/adapter";
import { type Fields, labelOf } from "../values.ts";
import { readControlRequest, readControlResponse, readHandshake } from "../wire.ts";
import type { Info } from "./info.ts";
import { MCP_PLACEHOLDER } from "./launch.ts";
import { controlRequest, type RequestId } from "./lines.ts";
import type { Tasks } from "./tasks.ts";
import type { Turns } from "./turns.ts";

type Request = Fields & { subtype: string };

const ERROR_CODES = new Map([
  ["unsupported_request", "unsupported"],
  ["invalid_mode", "invalid_argument"],
]);

/** The host's control requests, and what their answers mean. */
export class Controls {
  /** The answer to `initialize` is still to come. */
  handshaking = false;
  readonly #context: DecoderContext;
  readonly #info: Info;
  readonly #turns: Turns;
  readonly #tasks: Tasks;
  readonly #pending = new Map<RequestId, Request>();
  /** The requests that the session waits for before it is ready. */
  readonly #opening = new Set<RequestId>();

  constructor(context: DecoderContext, info: Info, turns: Turns, tasks: Tasks) {
    this.#context = context;
    this.#info = info;
    this.#turns = turns;
    this.#tasks = tasks;
  }

  write(id: string, request: Request): void {
    this.#context.write(controlRequest(id, request));
  }

  start(id: string): void {
    const { instructions, mcpServers, model, resume, fork } = this.#context.options;
    // Without the affordance, an interrupt also stops every background subagent.
    this.write(id, { subtype: "initialize", perTaskStopAffordance: true, appendSystemPrompt: instructions });
    if (Object.keys(mcpServers ?? {}).length > 0) this.#context.write(MCP_PLACEHOLDER);
    // Claude Code tells neither of these before the first turn.
    this.#info.set("model", model);
    if (!fork) this.#info.session(resume);
  }

  setOption({ id, option, value }: CommandOf<"setOption">): void {
    if (typeof value !== "string") throw new TurnwiseError("invalid_argument", `The option "${option}" takes text.`);
    if (option === "model") this.write(id, { subtype: "set_model", model: value });
    else if (option === "mode") this.write(id, { subtype: "set_permission_mode", mode: value });
    else if (option === "effort" && this.#info.offers(option, value)) {
      this.write(id, { subtype: "apply_flag_settings", settings: { effortLevel: value } });
    } else throw new TurnwiseError("invalid_argument", `Claude Code can't set "${option}" to "${value}".`);
  }

  rewind(id: string, turns: Turn[]): void {
    const target = turns[0]?.checkpoint;
    if (target === undefined) {
      throw new TurnwiseError("invalid_argument", "Claude Code can rewind only to a turn that a prompt began.");
    }
    // It refuses unless the host shows that it has seen all that would be lost.
    const last = this.#turns.lastPrompt ?? turns.findLast((turn) => turn.checkpoint)?.checkpoint;
    this.write(id, { subtype: "rewind_conversation", target_message_uuid: target, last_seen_user_message_uuid: last });
  }

  /** An `in` frame with a control request. */
  sent(line: Fields): void {
    const { request_id: id, request } = readControlRequest(line);
    this.#pending.set(id, request);
    if (request.subtype === "interrupt") this.#context.report({ type: "cancel" });
    else if (request.subtype === "get_task_output") this.#tasks.fetching(labelOf(request.task_id));
    else if (request.subtype === "initialize") this.handshaking = true;
    if (this.handshaking && (request.subtype === "initialize" || request.subtype === "mcp_set_servers")) {
      this.#opening.add(id);
    }
  }

  /** An `out` frame with a control response. The host's own responses are echoed too, and match no request. */
  answered(line: Fields): void {
    const { request_id: id, subtype, response, error: message, error_code } = readControlResponse(line).response;
    const request = this.#pending.get(id);
    if (!request) return;
    this.#pending.delete(id);
    const answer = subtype === "success" ? fieldsOf(response) : undefined;
    if (request.subtype === "get_task_output") {
      this.#tasks.fetched(labelOf(request.task_id), answer);
      return;
    }
    const code = ERROR_CODES.get(error_code ?? "") ?? "agent_error";
    const error = answer ? this.#apply(request, answer) : { code, message: message ?? `${request.subtype} failed.` };
    if (!this.#opening.delete(id)) this.#context.report({ type: "reply", id: String(id), error });
    else if (error) this.#context.report({ type: "fatal", error });
    else if (this.#opening.size === 0) {
      this.handshaking = false;
      this.#context.report({ type: "ready" });
    }
  }

  #apply(request: Request, answer: Fields): Failure | undefined {
    switch (request.subtype) {
      case "initialize":
        this.#info.handshake(readHandshake(answer));
        break;
      case "mcp_set_servers":
        this.#serversAdded(answer);
        break;
      case "set_model":
        this.#info.set("model", stringOf(answer.model ?? request.model));
        break;
      case "set_permission_mode":
        this.#info.set("mode", stringOf(answer.mode ?? request.mode));
        break;
      case "apply_flag_settings":
        this.#info.set("effort", stringOf(fieldsOf(request.settings).effortLevel));
        break;
      case "rewind_conversation":
        if (!answer.rewound)
          return { code: "conflict", message: `Claude Code won't rewind: ${labelOf(answer.error)}.` };
        this.#turns.lastPrompt = undefined;
        this.#context.report({ type: "rewind", checkpoint: stringOf(request.target_message_uuid) });
    }
    return undefined;
  }

  #serversAdded({ added, errors }: Fields): void {
    const failures = new Map(Object.entries(fieldsOf(errors)));
    const names = new Set([...(Array.isArray(added) ? added.map(labelOf) : []), ...failures.keys()]);
    const mcpServers = [...names].map((name) => ({ name, status: failures.has(name) ? "failed" : "connected" }));
    this.#context.report({ type: "info", mcpServers });
    for (const [name, reason] of failures) {
      const message = `the MCP server "${name}" is not available: ${labelOf(reason)}`;
      this.#context.report({ type: "diagnostic", code: "mcp_server_failed", message });
    }
  }
}
