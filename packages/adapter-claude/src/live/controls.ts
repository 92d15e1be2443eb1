import { type Failure, type Turn, TurnwiseError } from "@turnwise/core";
import { type CommandOf, type DecoderContext, fieldsOf, stringOf } from "@turnwise/core/adapter";
import { PendingCalls } from "@turnwise/core/kit";
import type { Findings } from "../resume/findings.ts";
import { type Fields, labelOf } from "../values.ts";
import { readControlRequest, readControlResponse, readHandshake } from "../wire.ts";
import { APP_REGISTRATION } from "./app-tools.ts";
import type { Info } from "./info.ts";
import { MCP_PLACEHOLDER } from "./launch.ts";
import { type ControlRequest, controlRequest, type RequestId } from "./lines.ts";
import { POLICY_HOOKS, POLICY_SETTINGS } from "./policy-checks.ts";
import { MODEL_QUERY, type Queries } from "./queries.ts";
import type { Tasks } from "./tasks.ts";
import type { Turns } from "./turns.ts";

const FIRST_MODEL_QUERY = "model";
const BYPASS_HELP = "Open the session in that mode, or with `claude({ allowBypassPermissions: true })`.";

const ERROR_CODES = new Map([
  ["unsupported_request", "unsupported"],
  ["invalid_mode", "invalid_argument"],
  ["bypass_not_launched", "unsupported"],
]);

/** The host's control requests, and what their answers mean. */
export class Controls {
  readonly #context: DecoderContext;
  readonly #info: Info;
  readonly #turns: Turns;
  readonly #tasks: Tasks;
  readonly #queries: Queries;
  readonly #pending: PendingCalls<ControlRequest>;
  /** The requests that the session waits for before it is ready. */
  readonly #opening = new Set<RequestId>();
  /** Claude Code has agreed to end the session. */
  #ending = false;

  constructor(context: DecoderContext, info: Info, turns: Turns, tasks: Tasks, queries: Queries) {
    this.#context = context;
    this.#info = info;
    this.#turns = turns;
    this.#tasks = tasks;
    this.#queries = queries;
    this.#pending = new PendingCalls(context, {
      name: ({ subtype }) => subtype,
      isHandshake: (_, id) => this.#opening.has(id),
    });
  }

  get handshaking(): boolean {
    return this.#opening.size > 0;
  }

  write(id: string, request: ControlRequest): void {
    this.#context.write(controlRequest(id, request));
  }

  start(id: string): void {
    const { options, tools, policy, previous } = this.#context;
    const { instructions, mcpServers, model, resume, fork } = options;
    this.write(id, {
      subtype: "initialize",
      // Without this, an interrupt also stops every background subagent.
      perTaskStopAffordance: true,
      appendSystemPrompt: instructions,
      ...(tools?.length && APP_REGISTRATION),
      ...(policy && { hooks: POLICY_HOOKS }),
    });
    this.write(FIRST_MODEL_QUERY, MODEL_QUERY);
    if (policy) this.write("policy-settings", { subtype: "apply_flag_settings", settings: POLICY_SETTINGS });
    if (Object.keys(mcpServers ?? {}).length > 0) this.#context.write(MCP_PLACEHOLDER);
    this.#info.set("model", model);
    // Claude Code doesn't tell its session's id before the first turn.
    if (!fork) this.#info.session(resume);
    if (previous && resume !== undefined) this.#context.serve("findings");
  }

  /** Reports how the resumed conversation differs from the one that the session showed. */
  resumed({ session, lost, found, lastPrompt, continued }: Findings): void {
    const report = this.#context.report.bind(this.#context);
    this.#info.session(session);
    this.#turns.lastPrompt = lastPrompt;
    for (const id of lost) report({ type: "prompt.lost", id });
    for (const prompt of found) report({ type: "prompt.found", ...prompt });
    if (!continued) return;
    const text = "This conversation went on in Claude Code itself, so the agent holds turns that are not shown here.";
    report({ type: "item", kind: "notice", id: "continued", level: "warning", code: "continued_elsewhere", text });
  }

  /** The end of stdin stops nothing: Claude Code takes it for a denial, and works on through its queue. */
  close(): void {
    if (!this.#turns.busy && !this.#tasks.busy) {
      this.#context.report({ type: "closed" });
      return;
    }
    this.write("close-interrupt", { subtype: "interrupt", cancel_queued: true });
    this.write("close", { subtype: "end_session" });
  }

  /** Lets a closing session end, once the last turn's result shows that its transcript is saved. */
  finishClosing(): void {
    if (this.#ending && !this.#turns.running) this.#context.report({ type: "closed" });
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
    this.#pending.sent(id, request);
    if (request.subtype === "interrupt") this.#context.report({ type: "cancel" });
    else if (request.subtype === "get_task_output") this.#tasks.fetching(labelOf(request.task_id));
    const prepares = ["mcp_set_servers", "apply_flag_settings", MODEL_QUERY.subtype].includes(request.subtype);
    if (request.subtype === "initialize" || (this.handshaking && prepares)) this.#opening.add(id);
  }

  /** An `out` frame with a control response. The host's own responses are echoed too, and match no request. */
  answered(line: Fields): void {
    // The id is read first and unchecked, so that a malformed answer still ends its request.
    this.#pending.answered(fieldsOf(line.response).request_id, (request, id) => {
      const { subtype, response: body, error: message, error_code: name } = readControlResponse(line).response;
      const answer = subtype === "success" ? fieldsOf(body) : undefined;
      if (this.#queries.answered(id, answer) || this.#applyOwn(id, request, answer)) return undefined;
      const help = name === "bypass_not_launched" ? `. ${BYPASS_HELP}` : "";
      const code = ERROR_CODES.get(name ?? "") ?? "agent_error";
      const error = answer
        ? this.#apply(request, answer)
        : { code, message: (message ?? `${request.subtype} failed.`) + help };
      if (!error && !this.#opened(id)) this.#context.report({ type: "reply", id: String(id) });
      return error;
    });
  }

  /** False if the session's start didn't wait for this request. */
  #opened(id: RequestId): boolean {
    if (!this.#opening.delete(id)) return false;
    if (!this.handshaking) this.#context.report({ type: "ready" });
    return true;
  }

  /** Takes in the answer to a request that no command waits for, and that may fail. False for any other. */
  #applyOwn(id: RequestId, request: ControlRequest, answer: Fields | undefined): boolean {
    if (request.subtype === "get_task_output") this.#tasks.fetched(labelOf(request.task_id), answer);
    else if (request.subtype === "end_session") {
      this.#ending = true;
      this.finishClosing();
    } else if (id === FIRST_MODEL_QUERY) {
      this.#queries.answering = true;
      if (!this.#info.has("model")) this.#info.set("model", stringOf(answer?.model));
      this.#opened(id);
    } else return false;
    return true;
  }

  #apply(request: ControlRequest, answer: Fields): Failure | undefined {
    switch (request.subtype) {
      case "initialize": {
        const handshake = readHandshake(answer);
        this.#info.handshake(handshake);
        // A version that doesn't name itself here counts tokens over the network before it answers the query.
        if (!handshake.claude_code_version) this.#opening.delete(FIRST_MODEL_QUERY);
        if (handshake.hooks_applied !== false) break;
        return { code: "unsupported", message: "Claude Code didn't take the hook that shows each call to the policy." };
      }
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
