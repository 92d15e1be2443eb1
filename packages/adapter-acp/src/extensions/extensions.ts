import type { Fields } from "../values.ts";
import type { AcpCall, AcpHandlers } from "./extension.ts";

type Table = "updates" | "results" | "notifications" | "requests";
type Handler<Name extends Table> = NonNullable<AcpHandlers[Name]>[string];

function merged<Name extends Table>(all: AcpHandlers[], name: Name): Map<unknown, Handler<Name>[]> {
  const table = new Map<unknown, Handler<Name>[]>();
  for (const handlers of all) {
    for (const [key, handler] of Object.entries(handlers[name] ?? {}))
      table.set(key, [...(table.get(key) ?? []), handler as Handler<Name>]);
  }
  return table;
}

/** A session's extensions as one. A rewrite passes through each in order, and a request goes to the first that takes it. */
export class Extensions {
  readonly #all: AcpHandlers[];
  readonly #calls: AcpHandlers[];
  readonly #updates: Map<unknown, Handler<"updates">[]>;
  readonly #results: Map<unknown, Handler<"results">[]>;
  readonly #notifications: Map<unknown, Handler<"notifications">[]>;
  readonly #requests: Map<unknown, Handler<"requests">[]>;

  constructor(all: AcpHandlers[]) {
    this.#all = all;
    this.#calls = all.filter(({ call }) => call);
    this.#updates = merged(all, "updates");
    this.#results = merged(all, "results");
    this.#notifications = merged(all, "notifications");
    this.#requests = merged(all, "requests");
  }

  call(call: AcpCall): AcpCall {
    let current = call;
    for (const handlers of this.#calls) current = handlers.call?.(current) ?? current;
    return current;
  }

  update(update: Fields, sessionId: unknown): Fields | null {
    let current = update;
    for (const handler of this.#updates.get(update.sessionUpdate) ?? []) {
      const next = handler(current, sessionId);
      if (next === null) return null;
      current = next ?? current;
    }
    return current;
  }

  result(method: string, result: Fields): Fields {
    return (this.#results.get(method) ?? []).reduce((current, handler) => handler(current) ?? current, result);
  }

  /** Tells whether an extension knows the method. */
  notify(method: string, params: Fields): boolean {
    const handlers = this.#notifications.get(method);
    for (const handler of handlers ?? []) handler(params);
    return handlers !== undefined;
  }

  request(method: string, params: Fields): ReturnType<Handler<"requests">> {
    for (const handler of this.#requests.get(method) ?? []) {
      const reply = handler(params);
      if (reply !== undefined) return reply;
    }
    return undefined;
  }

  denial(message: string): Fields | undefined {
    return this.#all.map((handlers) => handlers.denial?.(message)).find(Boolean);
  }
}
