import { createHash } from "node:crypto";
import { TurnwiseError } from "@turnwise/core";
import type { User } from "../access.ts";

const KEPT_KEYS = 10_000;

/** The id of what a request creates. The same key gives the same id, so the store recognises a retry after a restart. */
export function idFor(key: string | undefined, scope: string): string {
  if (key === undefined) return crypto.randomUUID();
  const hex = fingerprint([scope, key]);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** One user's keys never meet another's. */
export function scopeOf(user: User | undefined, scope: string): string {
  return user ? JSON.stringify([user.id, scope]) : scope;
}

export function fingerprint(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/** The results to the latest requests that had an `Idempotency-Key`. A failure is forgotten, so that a retry runs. */
export class KeyedResults {
  readonly #byKey = new Map<string, { request: string; answer: Promise<unknown> }>();

  /** A key counts within its `scope`, the user, method and path. */
  once(scope: string, key: string, body: unknown, run: () => Promise<unknown>): Promise<unknown> {
    const name = fingerprint([scope, key]);
    const request = fingerprint([body]);
    const earlier = this.#byKey.get(name);
    if (earlier?.request === request) return earlier.answer;
    if (earlier) throw new TurnwiseError("conflict", "This Idempotency-Key was already used with another body.");

    const answer = run();
    this.#byKey.set(name, { request, answer });
    answer.catch(() => this.#byKey.delete(name));
    for (const oldest of this.#byKey.keys()) {
      if (this.#byKey.size <= KEPT_KEYS) break;
      this.#byKey.delete(oldest);
    }
    return answer;
  }
}
