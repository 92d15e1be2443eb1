import { type Failure, TurnwiseError } from "@turnwise/core";
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Capabilities } from "./capabilities.ts";
import { blockOfPart } from "./content.ts";
import { compareHistory, isInDoubt, mayBeUnstored } from "./history.ts";
import type { Link, Response } from "./link.ts";
import { type Offer, offerOf } from "./offer.ts";
import { initializeParams, sessionParams, unsupported } from "./params.ts";
import type { Prompts } from "./prompts.ts";
import { type Settings, slashCommandsOf } from "./settings.ts";
import type { Turns } from "./turns.ts";
import type { Fields } from "./values.ts";
import { readInitialized, readNewSession } from "./wire.ts";

const CONTINUES = /^session\/(?:load|resume|fork)$/;
const NOT_FOUND = /not found|no (?:previous|such|saved) session|invalid session|unknown session/i;

/** Initialize, log in, get a session, and apply the app's model and mode: one request after the other. */
export class Handshake {
  readonly #link: Link;
  readonly #turns: Turns;
  readonly #settings: Settings;
  readonly #capabilities: Capabilities;
  readonly #prompts: Prompts;
  #offer: Offer = offerOf({});
  #steps = 0;
  #ready = false;
  #loginKnown = false;
  /** The options that are still to be applied, once there is a session. */
  #wanted: [string, string][] | undefined;

  constructor(link: Link, turns: Turns, settings: Settings, capabilities: Capabilities, prompts: Prompts) {
    this.#capabilities = capabilities;
    this.#prompts = prompts;
    this.#link = link;
    this.#turns = turns;
    this.#settings = settings;
  }

  get ready(): boolean {
    return this.#ready;
  }

  start(id: string): void {
    this.#link.request(id, "initialize", initializeParams(this.#link.options));
  }

  /** The host wrote one of the handshake's requests. */
  sent(id: string, method: string, { mcpServers }: Fields): void {
    if (mcpServers) this.#link.servers = listOf(mcpServers).flatMap((each) => stringOf(fieldsOf(each).name) ?? []);
    if (method === "initialize") this.#link.run = id;
    // Only a load must replay, but some agents do on a resume or a fork too.
    else if (CONTINUES.test(method)) this.#turns.replay(true);
  }

  /** The agent answered one of them. Whatever goes wrong here ends the session. */
  answered(method: string, params: Fields, { result, error }: Response): void {
    this.#turns.replay(false);
    try {
      if (error && error.code !== "auth_required" && this.#wasNeverStored(method, error)) this.#newSession();
      else if (error) this.#fail(this.#explain(method, params, error));
      else if (method === "initialize") this.#initialized(result);
      else if (method === "authenticate" || method === "auth/login") this.#openSession();
      else if (method.startsWith("session/set_")) this.#applyNext();
      else this.#opened(method, params, result);
    } catch (thrown) {
      if (!(thrown instanceof TurnwiseError)) throw thrown;
      const { code, message } = thrown;
      if (code !== "malformed_message") this.#fail({ code, message });
      else this.#fail({ code: "protocol_error", message: `The agent's answer to ${method} is not valid: ${message}` });
    }
  }

  /** Ends the session on the agent's side, where it has a way. Tells whether an answer is due. */
  close(): boolean {
    const { sessionId, context } = this.#link;
    const discard = context.probing && context.options.resume === undefined && this.#offer.delete;
    if (sessionId === undefined || !(discard || this.#offer.close)) return false;
    if (this.#turns.running) this.#link.notify("session/cancel", { sessionId });
    this.#request(discard ? "session/delete" : "session/close", { sessionId });
    return true;
  }

  /** The agent has said whether it is logged in. */
  loginChanged(loggedIn: boolean, method?: string): void {
    this.#loginKnown = true;
    this.#link.report({ type: "info", auth: loggedIn ? { loggedIn, method } : { loggedIn, hint: this.#loginHint() } });
  }

  /** An error that asks for a login is noted, and gets the ways to log in. */
  withLoginHint(error: Failure): Failure {
    if (error.code !== "auth_required") return error;
    this.loginChanged(false);
    return { ...error, message: `${error.message}\n${this.#loginHint()}` };
  }

  #loginHint(): string {
    const methods = this.#offer.authMethods.map(({ id, text }) => `\n  ${id}: ${text}`).join("");
    return `Log in with the agent's own command line${methods ? `, or pass one of these as \`authMethod\`:${methods}` : "."}`;
  }

  /** A session that was closed before its first turn ended may never have been stored. A new one then loses nothing. */
  #wasNeverStored(method: string, { message }: Failure): boolean {
    const { previous } = this.#link.context;
    return (
      CONTINUES.test(method) && mayBeUnstored(previous) && (previous?.turns.length === 0 || NOT_FOUND.test(message))
    );
  }

  #explain(method: string, params: Fields, error: Failure): Failure {
    if (error.code === "auth_required") return error;
    if (method === "authenticate" || method === "auth/login")
      return this.withLoginHint({ ...error, code: "auth_required" });
    if (CONTINUES.test(method)) return resumeFailure(params, error.message);
    return { ...error, message: `The agent refused ${method}: ${error.message}` };
  }

  #initialized(value: unknown): void {
    const result = readInitialized(value);
    const { protocolVersion } = result;
    if (protocolVersion !== 1 && protocolVersion !== 2) {
      const message = `The agent speaks version ${protocolVersion} of the Agent Client Protocol; turnwise speaks 1 and 2.`;
      throw new TurnwiseError("protocol_error", message);
    }
    // Some agents repeat whatever version they were asked for, and go on in the only one that they know.
    this.#link.version = protocolVersion === 2 && !result.agentCapabilities && !result.agentInfo ? 2 : 1;
    this.#offer = offerOf({ ...result, protocolVersion: this.#link.version });
    this.#prompts.embeds &&= this.#offer.embeddedContext;
    this.#link.report({ type: "info", agentVersion: this.#offer.agentVersion });
    const methodId = this.#link.options.authMethod;
    if (methodId === undefined) this.#openSession();
    else this.#request(this.#link.version === 2 ? "auth/login" : "authenticate", { methodId });
  }

  #openSession(): void {
    const { resume, fork } = this.#link.context.options;
    if (resume === undefined) this.#newSession();
    else if (!fork) this.#continue(resume);
    else if (!this.#offer.fork) throw unsupported("the option `fork`");
    else this.#request("session/fork", { sessionId: resume, ...sessionParams(this.#link, this.#offer) });
  }

  #newSession(): void {
    this.#request("session/new", sessionParams(this.#link, this.#offer));
  }

  #continue(sessionId: string): void {
    const { load, resume } = this.#offer;
    const history = this.#link.options.history || isInDoubt(this.#link.context.previous);
    if (!load && !resume) throw unsupported("the option `resume`");
    const params = { sessionId, ...sessionParams(this.#link, this.#offer) };
    if (load && (history || !resume)) this.#request("session/load", params);
    else if (history && this.#link.version === 2)
      this.#request("session/resume", { ...params, replayFrom: { type: "start" } });
    else this.#request("session/resume", params);
  }

  #opened(method: string, params: Fields, value: unknown): void {
    const result = fieldsOf(value);
    if (method === "session/load" && !this.#turns.begun && Object.keys(result).length === 0) {
      if (mayBeUnstored(this.#link.context.previous)) this.#newSession();
      else this.#fail(resumeFailure(params, "it reported success, but has neither history nor settings for it"));
      return;
    }
    const made = method === "session/new" || method === "session/fork";
    const sessionId = made ? readNewSession(value).sessionId : stringOf(result.sessionId ?? params.sessionId);
    this.#link.sessionId = sessionId;
    const slashCommands = result.availableCommands ? slashCommandsOf(result.availableCommands) : undefined;
    const resumeToken = this.#offer.load || this.#offer.resume ? sessionId : undefined;
    this.#link.report({ type: "info", agentSessionId: sessionId, resumeToken, slashCommands });
    this.#settings.read(result);
    if (this.#link.options.checksLogin && !this.#loginKnown) this.loginChanged(true);
    if (method === "session/new" || method === "session/load" || params.replayFrom) this.#reconcile();
    const { model, mode: chosen } = this.#link.context.options;
    const mode = this.#settings.saferMode(chosen ?? this.#settings.option("mode")?.value) ?? chosen;
    this.#wanted = Object.entries({ model, mode }).filter((entry): entry is [string, string] => entry[1] !== undefined);
    this.#capabilities.open(this.#offer);
    this.#applyNext();
  }

  /** Makes what a reopened session shows agree with what the agent has replayed. */
  #reconcile(): void {
    const { previous } = this.#link.context;
    const replayed = this.#turns.replayed.splice(0);
    // An agent that replays turns and no prompts tells nothing about those.
    if (!previous || (this.#turns.begun && replayed.length === 0)) return;
    const { lost, forgotten, found } = compareHistory(previous, replayed.join("\n"));
    for (const id of lost) this.#link.report({ type: "prompt.lost", id });
    for (const id of found) this.#link.report({ type: "prompt.found", id });
    for (const { text, attachments = [] } of forgotten)
      this.#prompts.remind([{ type: "text", text }, ...attachments.map(blockOfPart)]);
  }

  #applyNext(): void {
    const [id, value] = this.#wanted?.shift() ?? [];
    if (id === undefined || value === undefined) {
      this.#ready = true;
      this.#link.report({ type: "ready" });
    } else if (this.#settings.option(id)?.value === value) this.#applyNext();
    else this.#settings.change(this.#nextId(), id, value);
  }

  #request(method: string, params: object): void {
    this.#link.request(this.#nextId(), method, params);
  }

  #nextId(): string {
    return `${this.#link.run}/${++this.#steps}`;
  }

  #fail(error: Failure): void {
    this.#link.report({ type: "fatal", error });
  }
}

function resumeFailure({ sessionId }: Fields, reason: string): Failure {
  const advice = "Its context is lost; open a session without `resume` to start afresh.";
  return {
    code: "resume_failed",
    message: `The agent could not continue ${stringOf(sessionId)} (${reason}). ${advice}`,
  };
}
