import type { Failure } from "@turnwise/core";

const NO_LOGIN = /No API key|No models? (?:available|selected)|Authentication failed/i;

/** Whether the agent's words say that it has no credentials to call a model with. */
export function needsLogin(message: string): boolean {
  return NO_LOGIN.test(message);
}

/** Names the cause of an error. OMP gives a provider's HTTP status as a field; pi starts the message with it. */
export function failureOf(message: string, httpStatus?: number | null): Failure {
  const status = httpStatus ?? Number(/^\d{3}\b/.exec(message)?.[0]);
  if (status === 401 || needsLogin(message)) return { code: "auth_required", message };
  return { code: status === 429 ? "rate_limited" : "agent_error", message };
}
