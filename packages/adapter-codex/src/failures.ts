import type { Failure } from "@turnwise/core";
import { fieldsOf, integerOf, isRecord, parseJson, stringOf } from "@turnwise/core/adapter";
import { providerFailure } from "@turnwise/core/kit";
import { camelCase, wordOf } from "./report.ts";
import type { WireError } from "./wire.ts";

/** Codex's own names for causes that every agent shares, where the name alone doesn't tell. */
const SHARED_NAMES = new Map([
  ["cyberPolicy", "refusal"],
  ["bioPolicy", "refusal"],
  ["misalignmentPolicyViolation", "refusal"],
  ["flexUnavailable", "overloaded"],
  ["policyCapacityUnavailable", "overloaded"],
  ["responseTooManyFailedAttempts", "network"],
]);

/** `codexErrorInfo` is a name, or an object with one name as its key. */
function causeOf({ codexErrorInfo: info }: WireError): { name: string | undefined; status: number | undefined } {
  const [name, detail] = isRecord(info) ? (Object.entries(info)[0] ?? []) : [info];
  const { httpStatusCode, http_status_code } = fieldsOf(detail);
  return { name: camelCase(wordOf(name)) || undefined, status: integerOf(httpStatusCode ?? http_status_code) };
}

/** Why a turn failed. Where the message is the provider's whole JSON reply, this takes the sentence in it. */
export function failureOf(error: WireError): Failure {
  const { message, additionalDetails } = error;
  const body = fieldsOf(message.startsWith("{") ? parseJson(message) : undefined);
  const inner = fieldsOf(body.error);
  const sentence = stringOf(inner.message ?? body.detail) || message;
  const { name, status } = causeOf(error);
  // A name that comes with a status only says that the HTTP call failed.
  const own = status !== undefined || name === "other" ? undefined : name;
  const shared = own === undefined ? stringOf(inner.type) : (SHARED_NAMES.get(own) ?? own);
  return {
    ...providerFailure({ message, status, name: shared }),
    message: additionalDetails ? `${sentence}: ${additionalDetails}` : sentence,
  };
}

/** What a turn's end says of its error. `stopReason` keeps Codex's own name, since several share one `kind`. */
export function errorDetail(error: WireError | null | undefined): { error?: Failure; stopReason?: string } {
  return error ? { error: failureOf(error), stopReason: causeOf(error).name } : {};
}
