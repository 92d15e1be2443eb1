import type { Duplex } from "node:stream";
import { TurnwiseError } from "@turnwise/core";
import { errorOf, type Outcome, outcomeOf } from "./protocol.ts";

type Calls = Record<string, (argument: never) => unknown>;

/** `signal` aborts when the caller gives up or the link closes. */
export type Handlers<Own extends Calls> = {
  [Name in keyof Own]?: (
    argument: Parameters<Own[Name]>[0],
    signal: AbortSignal,
  ) => ReturnType<Own[Name]> | Promise<ReturnType<Own[Name]>>;
};

type Message = { call: number; name: string; argument?: unknown } | ({ reply: number } & Outcome) | { cancel: number };

/** Calls in both directions, as lines of JSON. Its close is how each side learns that the other has died. */
export class Link<Own extends Calls, Other extends Calls> {
  handlers: Handlers<Own> = {};
  readonly closed: Promise<void>;
  readonly #sent = new Map<number, (outcome: Outcome) => void>();
  readonly #received = new Map<number, AbortController>();
  #count = 0;

  constructor(private readonly socket: Duplex) {
    let rest = "";
    // An HTTP server's socket refuses `setEncoding`.
    const decoder = new TextDecoder();
    socket.on("data", (chunk: Buffer) => {
      const lines = decoder.decode(chunk, { stream: true }).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) this.#receive(line).catch(() => this.close());
    });
    socket.on("end", () => this.close()).on("error", () => this.close());
    this.closed = new Promise<void>((resolve) => socket.once("close", () => resolve())).then(() => {
      for (const reply of this.#sent.values()) reply({ error: gone() });
      for (const controller of this.#received.values()) controller.abort();
    });
  }

  get isOpen(): boolean {
    return !this.socket.destroyed;
  }

  /** Rejects with `unreachable` if the link closes first. */
  async call<Name extends keyof Other & string>(
    name: Name,
    argument?: Parameters<Other[Name]>[0],
    signal?: AbortSignal,
  ): Promise<ReturnType<Other[Name]>> {
    signal?.throwIfAborted();
    if (!this.isOpen) throw gone();
    const call = ++this.#count;
    const cancel = (): void => {
      this.#send({ cancel: call });
      this.#sent.get(call)?.({ error: { code: "aborted", message: "The call was cancelled." } });
    };
    this.#send({ call, name, argument });
    signal?.addEventListener("abort", cancel);
    const outcome = await new Promise<Outcome>((resolve) => this.#sent.set(call, resolve));
    signal?.removeEventListener("abort", cancel);
    this.#sent.delete(call);
    if ("error" in outcome) throw errorOf(outcome.error);
    return outcome.value as ReturnType<Other[Name]>;
  }

  close(): void {
    this.socket.destroy();
  }

  async #receive(line: string): Promise<void> {
    const message: Message = JSON.parse(line);
    if ("reply" in message) return this.#sent.get(message.reply)?.(message);
    if ("cancel" in message) return this.#received.get(message.cancel)?.abort();
    const { call, name, argument } = message;
    const controller = new AbortController();
    this.#received.set(call, controller);
    // A value that JSON can't hold fails the call too.
    const outcome = await outcomeOf(async () => {
      const handler = Object.hasOwn(this.handlers, name) ? this.handlers[name] : undefined;
      if (!handler) throw new TurnwiseError("unsupported", `The other process is of a release without "${name}".`);
      this.#send({ reply: call, value: await handler(argument as never, controller.signal) });
    });
    this.#received.delete(call);
    if ("error" in outcome) this.#send({ reply: call, ...outcome });
  }

  #send(message: Message): void {
    if (this.isOpen) this.socket.write(`${JSON.stringify(message)}\n`);
  }
}

function gone(): TurnwiseError {
  return new TurnwiseError("unreachable", "The link between the app and the keeper has closed.");
}
