import type { Failure } from "@turnwise/core";
import { numberOf } from "@turnwise/core/adapter";
import { type Fields, textOf } from "../values.ts";
import type { Message } from "../wire.ts";

const LOGIN_HELP = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY.";

/** A model request's failure, from Claude Code's name for it and the HTTP status. */
export function failureOf(message: string, name: unknown, status: number | null | undefined): Failure {
  if (name === "authentication_failed" || name === "oauth_org_not_allowed" || status === 401) {
    return { code: "auth_required", message: `${message} (${LOGIN_HELP})` };
  }
  return { code: name === "rate_limit" || status === 429 ? "rate_limited" : "agent_error", message };
}

/** A model's error comes in the form of an assistant message. */
export function apiFailureOf(row: Message & Fields): Failure | undefined {
  if (!(row.is_api_error_message ?? row.isApiErrorMessage ?? row.error)) return undefined;
  return failureOf(textOf(row.message.content), row.error, numberOf(row.api_error_status ?? row.apiErrorStatus));
}
