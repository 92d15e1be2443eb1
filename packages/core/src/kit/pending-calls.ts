import type { DecoderContext } from "../contract/adapter.ts";
import { type Failure, failureOf, messageOf, TurnwiseError } from "../model/errors.ts";
import type { RpcId } from "./json-rpc.ts";

/** What {@link PendingCalls} needs to know about a protocol's calls. */
export interface CallRules<Call> {
  /** The call's method, for messages. */
  name(call: Call): string;
  /** Whether the session can't start without this call. Its failure is then `fatal`. */
  isHandshake?(call: Call, id: RpcId): boolean;
  /** The id of the app's command that waits for this call. The default is the call's own id. */
  commandId?(call: Call, id: RpcId): string | undefined;
  /**
   * Hears of every failure first. Return `true` if you have dealt with it, as by a `prompt.refused` or another attempt.
   * Otherwise it is reported, as `fatal` or as the command's `reply`.
   */
  failed?(call: Call, error: Failure, id: RpcId): boolean | undefined;
}

/** The calls that the host has made and the agent has not answered. However one ends, whoever waits for it is told. */
export class PendingCalls<Call> {
  readonly #context: Pick<DecoderContext, "report">;
  readonly #rules: CallRules<Call>;
  readonly #calls = new Map<RpcId, Call>();

  constructor(context: Pick<DecoderContext, "report">, rules: CallRules<Call>) {
    this.#context = context;
    this.#rules = rules;
  }

  /** Notes a call. Do so from its `in` frame, so that a replay knows it too. */
  sent(id: RpcId, call: Call): void {
    this.#calls.set(id, call);
  }

  /** The id of the oldest pending call that passes `test`, for a reply that names none. */
  find(test: (call: Call, id: RpcId) => boolean): RpcId | undefined {
    for (const [id, call] of this.#calls) if (test(call, id)) return id;
    return undefined;
  }

  /**
   * Ends the call that a reply names, and says whether there was one. Check the reply's shape inside `read`, and report
   * there what a success means, with its `reply` or `ready` fact. The call fails if `read` returns a failure or throws.
   * A malformed reply fails it with `protocol_error`, and is thrown on to become a diagnostic, as a bug in `read` is.
   */
  answered(id: unknown, read: (call: Call, id: RpcId) => Failure | undefined): boolean {
    const key = id as RpcId;
    if (!this.#calls.has(key)) return false;
    const call = this.#calls.get(key) as Call;
    this.#calls.delete(key);
    let error: Failure | undefined;
    try {
      error = read(call, key);
    } catch (thrown) {
      if (thrown instanceof TurnwiseError && thrown.code !== "malformed_message") {
        error = failureOf(thrown, "agent_error");
      } else {
        const message = `The agent's answer to ${this.#rules.name(call)} is not understood: ${messageOf(thrown)}`;
        this.#fail(key, call, { code: "protocol_error", message });
        throw thrown;
      }
    }
    if (error) this.#fail(key, call, error);
    return true;
  }

  /**
   * At the `exit` frame, gives each pending call but the handshake to `failed`. The runtime itself rejects the app's
   * commands, with the exit code and stderr.
   */
  exited(): void {
    const calls = [...this.#calls];
    this.#calls.clear();
    for (const [id, call] of calls) {
      if (this.#rules.isHandshake?.(call, id)) continue;
      const message = `The agent exited before it answered ${this.#rules.name(call)}.`;
      this.#rules.failed?.(call, { code: "agent_exited", message }, id);
    }
  }

  #fail(id: RpcId, call: Call, error: Failure): void {
    const rules = this.#rules;
    let handled: boolean | undefined;
    try {
      handled = rules.failed?.(call, error, id);
    } finally {
      if (!handled) {
        if (rules.isHandshake?.(call, id)) this.#context.report({ type: "fatal", error });
        else this.#context.report({ type: "reply", id: rules.commandId?.(call, id) ?? String(id), error });
      }
    }
  }
}
