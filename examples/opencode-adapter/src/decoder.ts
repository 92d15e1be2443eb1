import type { Failure, RequestOption } from "@turnwise/core";
import type { Command, Decoder, DecoderContext, Frame } from "@turnwise/core/adapter";
import { fieldsOf, promptContent, stringOf } from "@turnwise/core/adapter";
import { type HttpRequest, httpLine, OpenRequests, PendingCalls, readHttpFrame } from "@turnwise/core/kit";
import { itemIdOf } from "./tools.ts";
import { Turns } from "./turns.ts";
import { readEvent, readPermission, readPrompt, readReply, readSession, readStatus } from "./wire.ts";

const OPTIONS: RequestOption[] = [
  { id: "once", kind: "allow", label: "Allow" },
  { id: "always", kind: "allowAlways", label: "Always allow" },
  { id: "reject", kind: "deny", label: "Deny" },
];
/** This adapter puts no questions to the app, so the model is not offered that tool. */
const NO_QUESTIONS = [{ permission: "question", pattern: "*", action: "deny" }];
/** Events that say nothing about the conversation, or repeat another. */
const NOISE =
  /^(?:server|catalog|integration|models-dev|reference|plugin|project|installation|file|lsp|vcs|mcp|todo)\.|^session\.(?:created|diff|idle|next\.)/;

/** OpenCode's HTTP API and its events. */
export class OpenCodeDecoder implements Decoder {
  readonly #calls: PendingCalls<HttpRequest>;
  readonly #requests: OpenRequests<undefined>;
  readonly #turns: Turns;
  #session: string | undefined;
  #aborts = 0;

  constructor(private readonly context: DecoderContext) {
    this.#requests = new OpenRequests(context);
    this.#turns = new Turns(context, () => this.#post(`abort-${++this.#aborts}`, this.#inSession("abort")));
    this.#calls = new PendingCalls(context, {
      name: ({ path }) => path,
      isHandshake: ({ path }) => path === "/session",
      failed: ({ path }, error) => this.#failed(path, error),
    });
  }

  encode(command: Command): void {
    const { id } = command;
    if (command.type === "start") this.#post(id, "/session", { permission: NO_QUESTIONS });
    else if (command.type === "interrupt") this.#post(id, this.#inSession("abort"));
    else if (command.type === "prompt") this.#post(id, this.#inSession("prompt_async"), { parts: command.parts });
    else if (command.type === "answer") {
      const body = { reply: command.option.id, message: command.message };
      this.#requests.answer(command.request, ({ wireId }) =>
        this.#post(id, `/permission/${encodeURIComponent(wireId)}/reply`, body),
      );
    }
  }

  decode(frame: Frame): void {
    const message = readHttpFrame(frame, this.context);
    if (message?.type === "request") this.#sent(message);
    else if (message?.type === "event") this.#event(readEvent(message.data));
    else if (message) this.#calls.answered(message.id, ({ path }) => this.#answered(path, message));
  }

  #inSession(action: string): string {
    return `/session/${encodeURIComponent(this.#session ?? "")}/${action}`;
  }

  #post(id: string, path: string, body?: object): void {
    this.context.write(httpLine({ id, method: "POST", path, body }));
  }

  #sent(request: HttpRequest): void {
    const { id, path, body } = request;
    const [, , subject = "", action] = path.split("/");
    this.#calls.sent(id, request);
    if (action === "abort") this.#turns.cancelled();
    else if (action === "prompt_async") this.#turns.sent(id, promptContent(readPrompt(body).parts).text);
    else if (action === "reply") this.#replied(decodeURIComponent(subject), body);
  }

  #answered(path: string, { status, body }: { status: number; body?: unknown }): Failure | undefined {
    if (status < 200 || status >= 300) {
      const reason = stringOf(body) ?? stringOf(fieldsOf(fieldsOf(body).data).message) ?? "";
      return { code: "agent_error", message: `OpenCode answered ${path} with status ${status}. ${reason}`.trim() };
    }
    if (path === "/session") {
      const { id, version } = readSession(body);
      this.#session = id;
      this.context.report({ type: "info", agentVersion: version });
      this.context.report({ type: "ready" });
    }
    return undefined;
  }

  #failed(path: string, error: Failure): boolean {
    if (path === "/session") return false;
    if (path.endsWith("/prompt_async")) this.#turns.refused(error);
    else this.context.report({ type: "diagnostic", ...error });
    return true;
  }

  #event({ type, properties }: ReturnType<typeof readEvent>): void {
    const { report } = this.context;
    const inRoot = properties.sessionID === this.#session;
    // A subagent has a session of its own. Its work is not shown, but what it asks must be answered.
    if (type === "permission.asked") this.#asked(readPermission(properties), inRoot);
    else if (type === "permission.replied") this.#replied(properties.requestID, properties);
    else if (NOISE.test(type) || (!inRoot && properties.sessionID !== undefined)) return;
    else if (type === "session.updated") report({ type: "info", title: readSession(properties.info).title });
    else if (type === "session.status") this.#turns.status(readStatus(properties.status).type);
    else if (type === "session.error") this.#turns.failed(properties.error);
    else if (type === "message.updated") this.#turns.message(properties.info);
    else if (type === "message.part.updated") this.#turns.part(properties.part);
    else if (type === "message.part.delta") this.#turns.delta(properties);
    else report({ type: "diagnostic", code: "unknown_message", message: `unknown event ${type}` });
  }

  #asked({ id, permission, patterns, metadata, tool }: ReturnType<typeof readPermission>, inRoot: boolean): void {
    const item = inRoot && tool ? itemIdOf(tool.messageID, tool.callID) : undefined;
    const command = stringOf(metadata.command);
    // The request can come before the update that has the call's input.
    if (item !== undefined && permission === "bash")
      this.context.report({ type: "item", id: item, kind: "command", command });
    const title = command ?? `${permission} ${patterns.join(", ")}`;
    const request = { id, item, kind: "approval", title, detail: stringOf(metadata.diff), options: OPTIONS } as const;
    this.#requests.open(id, request, undefined);
  }

  /** From the host's own answer, or from OpenCode, which lets one answer settle other requests too. */
  #replied(id: unknown, body: unknown): void {
    const { reply, message } = readReply(body);
    this.#requests.end(id, reply === "reject" ? "denied" : "allowed", { message });
  }
}
