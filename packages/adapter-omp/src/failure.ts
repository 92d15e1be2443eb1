import type { Failure } from "@turnwise/core";
import { providerFailure } from "@turnwise/core/kit";

const NO_LOGIN = /No API key|No models? (?:available|selected)|Authentication failed/i;

/** Whether the agent's words say that it has no credentials to call a model with. */
export function needsLogin(message: string): boolean {
  return NO_LOGIN.test(message);
}

/** Errors that the agents put in words of their own, with a name that `providerFailure` knows. */
const NAMES: [RegExp, string][] = [
  [NO_LOGIN, "unauthorized"],
  [/^Throttling error:/, "rate_limit"],
  [/^Service unavailable:/, "overloaded"],
  [/^(?:Refusal\b|The model refused|Provider stopped with: (?:sensitive|SAFETY|PROHIBITED|BLOCKLIST|SPII))/, "refusal"],
  [/^Provider finish_reason: network_error/, "network"],
];

/** Names the cause of an error. OMP gives a provider's HTTP status as a field, and pi in the message. */
export function failureOf(message: string, status?: number | null, refused = false): Failure {
  const name = refused ? "refusal" : NAMES.find(([words]) => words.test(message))?.[1];
  return providerFailure({ message, status, name });
}
