import type { DecoderContext } from "@turnwise/core/adapter";
import type { RpcId } from "@turnwise/core/kit";

export type Params = Record<string, unknown>;

/** A request that the host wrote, as its `in` frame showed it. */
export interface Call {
  readonly id: RpcId;
  readonly method: string;
  readonly params: Params;
}

const OWN = "turnwise-";

/** Whether this adapter made the call by itself, and not for an app's command or in another program's recording. */
export function isOwn(call: Call): boolean {
  return typeof call.id === "string" && call.id.startsWith(OWN);
}

/** Writes JSON-RPC as Codex speaks it, without the `jsonrpc` member. */
export class Rpc {
  readonly #context: DecoderContext;
  #calls = 0;

  constructor(context: DecoderContext) {
    this.#context = context;
  }

  /** Give a command's id to have the result settle that command. */
  call(method: string, params: Params, id: RpcId = `${OWN}${++this.#calls}`): void {
    this.#context.write(JSON.stringify({ id, method, params }));
  }

  notify(method: string, params?: Params): void {
    this.#context.write(JSON.stringify({ method, params }));
  }

  /** Adds a message to what the model sees next. It is no item, live or in the thread's history. */
  inject(threadId: string, role: "user" | "developer", text: string, id?: RpcId): void {
    const items = [{ type: "message", role, content: [{ type: "input_text", text }] }];
    this.call("thread/inject_items", { threadId, items }, id);
  }

  respond(id: RpcId, result: Params): void {
    this.#context.write(JSON.stringify({ id, result }));
  }

  refuse(id: RpcId, code: number, message: string): void {
    this.#context.write(JSON.stringify({ id, error: { code, message } }));
  }
}
