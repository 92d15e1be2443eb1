import type { Failure } from "@turnwise/core";
import { fieldsOf, integerOf, numberOf, stringOf } from "@turnwise/core/adapter";
import { providerFailure } from "@turnwise/core/kit";
import { ACP_ERROR } from "./link.ts";
import { wordsOf } from "./provider-words.ts";

/** A JSON-RPC error as a failure. Some agents put the model's HTTP status in `code`, and the cause in `data`. */
export function failureOfRpc(error: unknown): Failure {
  const { code, message, data } = fieldsOf(error);
  const { details, message: more, errorKind, http_status: httpStatus } = fieldsOf(data);
  const summary = stringOf(message) || `The agent failed with ${numberOf(code) ?? "no reason"}.`;
  const cause = stringOf(data) ?? stringOf(details) ?? stringOf(more);
  const parts = cause && !summary.includes(cause) ? [summary, cause] : [summary];
  const words = parts.map(wordsOf).join(": ");
  if (code === ACP_ERROR.authRequired) return { code: "auth_required", message: words };
  const status = [code, httpStatus].map(integerOf).find((each) => each !== undefined && each >= 400 && each < 600);
  return { ...providerFailure({ message: parts.at(-1) ?? "", status, name: stringOf(errorKind) }), message: words };
}
