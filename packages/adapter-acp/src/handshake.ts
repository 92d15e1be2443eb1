import { type Capability, type Failure, TurnwiseError } from "@turnwise/core";
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import type { Link, Response } from "./link.ts";
import { type Offer, offerOf } from "./offer.ts";
import { initializeParams, sessionParams, unsupported } from "./params.ts";
import { type Settings, slashCommandsOf } from "./settings.ts";
import type { Turns } from "./turns.ts";
import type { Fields } from "./values.ts";
import { readInitialized, readNewSession } from "./wire.ts";

const CONTINUES = /^session\/(?:load|resume|fork)$/;

/** Initialize, log in, get a session, and apply the app's model and mode: one request after the other. */
export class Handshake {
  readonly #link: Link;
  readonly #turns: Turns;
  readonly #settings: Settings;
  #offer: Offer = offerOf({});
  #steps = 0;
  #ready = false;
  #stoppable = false;
  #capabilities = "";
  /** The options that are still to be applied, once there is a session. */
  #wanted: [string, string][] | undefined;

  constructor(link: Link, turns: Turns, settings: Settings) {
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
  sent(id: string, method: string): void {
    if (method === "initialize") this.#link.run = id;
    // Only a load must replay, but some agents do on a resume or a fork too.
    else if (CONTINUES.test(method)) this.#turns.replay(true);
  }

  /** The agent answered one of them. Whatever goes wrong here ends the session. */
  answered(method: string, params: Fields, { result, error }: Response): void {
    this.#turns.replay(false);
    try {
      if (error) this.#fail(this.#explain(method, params, error));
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

  /** The agent has shown work that can be stopped by itself. Version 1 tells that no earlier. */
  allowStop(): void {
    this.#stoppable = true;
    this.publish();
  }

  /** Reports the session's capabilities, if they have changed. */
  publish(): void {
    if (this.#wanted === undefined) return;
    const offer = this.#offer;
    const has: Partial<Record<Capability, boolean>> = {
      model: this.#settings.option("model") !== undefined,
      mode: this.#settings.option("mode") !== undefined,
      instructions: offer.systemPrompt,
      mcpServers: Object.values(offer.mcp).includes(true),
      resume: offer.load || offer.resume,
      fork: offer.fork,
      images: offer.images,
      steer: offer.steer,
      interrupt: true,
      setOption: this.#settings.size > 0,
      stop: this.#stoppable || this.#link.version === 2,
      listSessions: offer.list,
      approvals: true,
      questions: true,
      subagents: true,
      usage: true,
    };
    const capabilities = (Object.keys(has) as Capability[]).filter((name) => has[name]);
    if (capabilities.join() === this.#capabilities) return;
    this.#capabilities = capabilities.join();
    this.#link.report({ type: "info", capabilities });
  }

  /** Adds the ways to log in to an error that asks for it. */
  withLoginHint(error: Failure): Failure {
    const methods = this.#offer.authMethods.map(({ id, text }) => `\n  ${id}: ${text}`).join("");
    if (error.code !== "auth_required") return error;
    const hint = methods && `, or pass one of these as \`authMethod\`:${methods}`;
    return { ...error, message: `${error.message}\nLog in with the agent's own command line${hint || "."}` };
  }

  #explain(method: string, params: Fields, error: Failure): Failure {
    if (error.code === "auth_required") return error;
    if (method === "authenticate" || method === "auth/login")
      return this.withLoginHint({ ...error, code: "auth_required" });
    if (CONTINUES.test(method)) return lost(params, error.message);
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
    this.#link.report({ type: "info", agentVersion: this.#offer.agentVersion });
    const methodId = this.#link.options.authMethod;
    if (methodId === undefined) this.#openSession();
    else this.#request(this.#link.version === 2 ? "auth/login" : "authenticate", { methodId });
  }

  #openSession(): void {
    const { resume, fork } = this.#link.context.options;
    if (resume === undefined) this.#request("session/new", sessionParams(this.#link, this.#offer));
    else if (!fork) this.#continue(resume);
    else if (!this.#offer.fork) throw unsupported("the option `fork`");
    else this.#request("session/fork", { sessionId: resume, ...sessionParams(this.#link, this.#offer) });
  }

  #continue(sessionId: string): void {
    const { load, resume } = this.#offer;
    const { history } = this.#link.options;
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
      this.#fail(lost(params, "it reported success, but has neither history nor settings for it"));
      return;
    }
    const made = method === "session/new" || method === "session/fork";
    const sessionId = made ? readNewSession(value).sessionId : stringOf(result.sessionId ?? params.sessionId);
    this.#link.sessionId = sessionId;
    const slashCommands = result.availableCommands ? slashCommandsOf(result.availableCommands) : undefined;
    const resumeToken = this.#offer.load || this.#offer.resume ? sessionId : undefined;
    this.#link.report({ type: "info", agentSessionId: sessionId, resumeToken, slashCommands });
    this.#settings.read(result);
    const { model, mode } = this.#link.context.options;
    this.#wanted = Object.entries({ model, mode }).filter((entry): entry is [string, string] => entry[1] !== undefined);
    this.publish();
    this.#applyNext();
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

function lost({ sessionId }: Fields, reason: string): Failure {
  const advice = "Its context is lost; open a session without `resume` to start afresh.";
  return {
    code: "resume_failed",
    message: `The agent could not continue ${stringOf(sessionId)} (${reason}). ${advice}`,
  };
}
