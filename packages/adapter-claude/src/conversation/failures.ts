import type { Failure } from "@turnwise/core";
import { numberOf, stringOf } from "@turnwise/core/adapter";
import { providerFailure } from "@turnwise/core/kit";
import { type Fields, labelOf, textOf } from "../values.ts";
import type { Message, Result } from "../wire.ts";

export const LOGIN_HELP = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY.";

/** A model request's failure, from Claude Code's name for it and the HTTP status. */
function failureOf(message: string, name: unknown, status: number | null | undefined): Failure {
  const failure = providerFailure({ message, status, name: stringOf(name) });
  // These two codes already say what the status does.
  if (failure.code === "auth_required" || name === "oauth_org_not_allowed") {
    return { code: "auth_required", message: `${message} (${LOGIN_HELP})` };
  }
  const { status: _, ...limited } = failure;
  return failure.code === "rate_limited" ? limited : failure;
}

/** A model's error comes in the form of an assistant message. */
export function apiFailureOf(row: Message & Fields): Failure | undefined {
  if (!(row.is_api_error_message ?? row.isApiErrorMessage ?? row.error)) return undefined;
  const name = row.message.stop_reason === "refusal" ? "refusal" : row.error;
  return failureOf(textOf(row.message.content), name, numberOf(row.api_error_status ?? row.apiErrorStatus));
}

/** Reasons for a turn's end that name no cause. */
const VAGUE_REASONS = new Set<unknown>(["completed", "api_error", "model_error"]);

/** `result` is the turn's last text, which is the error only where `errors` has none. */
export function failureOfResult(line: Result): Failure {
  const { result, subtype, terminal_reason: reason } = line;
  const errors = line.errors?.filter((error) => !error.startsWith("[ede_diagnostic]")).join("\n");
  const name = line.stop_reason === "refusal" ? "refusal" : VAGUE_REASONS.has(reason) ? undefined : reason;
  return failureOf(errors || result || subtype || "The turn failed.", name, line.api_error_status);
}

/** Tells of a model request that failed and will be sent again. */
export function retryText(causes: unknown[], attempt: unknown, attempts: unknown): string {
  const cause = causes
    .filter((part) => part && part !== "unknown")
    .map(labelOf)
    .join(" ");
  return `The model request failed${cause && ` (${cause})`}. Retrying, attempt ${labelOf(attempt)} of ${labelOf(attempts)}.`;
}
