import type { Adapter, Decoder, DecoderContext } from "../contract/adapter.ts";
import type { Fact } from "../contract/fact.ts";
import type { Frame } from "../contract/frame.ts";
import { type Failure, messageOf, TurnwiseError } from "../model/errors.ts";
import type { SessionInfo } from "../model/session.ts";
import { faultOf } from "./check-fact.ts";
import type { Machine } from "./machine.ts";

const STDERR_TAIL = 4000;

/** The live side of a pipeline. A replay has none. */
export interface Runtime {
  context: Omit<DecoderContext, "cwd" | "report">;
  /** Sees each fact but text first, and gives what the machine gets of it. */
  intercept(fact: Fact): Fact | undefined;
}

/** A session's info before its agent has said anything. */
export function initialInfo(agent: Pick<Adapter, "name" | "capabilities">, cwd: string): SessionInfo {
  return { agent: agent.name, cwd, capabilities: [...agent.capabilities], configOptions: [], slashCommands: [] };
}

export function checkAdapter(adapter: Adapter): void {
  if (typeof adapter?.createDecoder !== "function") {
    throw new TurnwiseError("invalid_argument", "That is not an adapter. Call its factory, as in `agent()`.");
  }
  if (adapter.contract !== 1) {
    const message = `The ${adapter.name} adapter needs contract ${adapter.contract}, and this turnwise has contract 1.`;
    throw new TurnwiseError("unsupported", message);
  }
}

/** Frames through a decoder into the machine: the one path of a live run and a replay. */
export class Pipeline {
  readonly decoder: Decoder;
  #stderr = "";

  constructor(
    private readonly adapter: Adapter,
    private readonly machine: Machine,
    private readonly runtime?: Runtime,
  ) {
    this.decoder = adapter.createDecoder({
      ...(runtime?.context ?? { options: {}, folders: [], write() {}, serve() {} }),
      cwd: machine.info.cwd,
      report: (fact) => this.#report(fact),
    });
  }

  /** Adds the end of the agent's stderr, which often names the cause, to a message. */
  withStderr(message: string): string {
    const tail = this.#stderr.slice(-STDERR_TAIL).trim();
    return tail ? `${message} Its last words on stderr:\n${tail}` : message;
  }

  push(frame: Frame): void {
    const { machine } = this;
    if (machine.closed) return;
    machine.begin(frame.t, frame);
    if (frame.ch === "err") this.#stderr = `${this.#stderr.slice(-STDERR_TAIL)}${frame.line.slice(-STDERR_TAIL)}\n`;
    try {
      this.decoder.decode(frame);
    } catch (error) {
      const malformed = error instanceof TurnwiseError && error.code === "malformed_message";
      if (malformed) this.#blame("malformed_message", `could not read a message: ${error.message}`);
      else this.#blame("adapter_error", `threw: ${messageOf(error)}`);
    }
    if (frame.ch === "quiet") machine.quiet(frame.path);
    else if (frame.ch === "skip") machine.apply({ type: "diagnostic", code: frame.code, message: frame.reason });
    else if (frame.ch === "exit") machine.close(this.#failureAt(frame));
    machine.end();
  }

  #report(fact: Fact): void {
    const fault = faultOf(fact);
    if (fault !== undefined) {
      this.#blame("invalid_fact", `reported an invalid fact: ${fault}`);
      // An input that can't be kept costs only itself: the call is still shown, and its approval still asked.
      const rest = { ...fact, input: undefined, extras: undefined };
      if (faultOf(rest) === undefined) this.#apply(rest);
    } else if (fact.type === "text") this.machine.apply(fact);
    else this.#apply(fact);
  }

  #apply(reported: Fact): void {
    const fact = this.runtime ? this.runtime.intercept(reported) : reported;
    if (fact?.type === "fatal") this.machine.close(fact.error);
    else if (fact) this.machine.apply(fact);
  }

  #blame(code: string, what: string): void {
    const message = `At frame ${this.machine.frameNumber}, the ${this.adapter.name} adapter ${what}`;
    this.machine.apply({ type: "diagnostic", code, message });
  }

  #failureAt({ code, signal, requested, reason }: Extract<Frame, { ch: "exit" }>): Failure | undefined {
    if (reason !== undefined && !requested) {
      return { code: "agent_exited", message: this.withStderr(`The link to ${this.adapter.name} broke: ${reason}`) };
    }
    if (requested || (code === 0 && !this.machine.hasUnfinishedWork)) return undefined;
    const how = signal ? `was killed by ${signal}` : code === null ? "went away" : `exited with code ${code}`;
    return { code: "agent_exited", message: this.withStderr(`${this.adapter.name} ${how}.`) };
  }
}
