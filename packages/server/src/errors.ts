import { type ErrorCode, TurnwiseError } from "@turnwise/core";
import * as z from "zod";

const STATUS = new Map<ErrorCode, number>([
  ["invalid_argument", 400],
  ["invalid_recording", 400],
  ["unauthorized", 401],
  ["forbidden", 403],
  ["not_found", 404],
  ["method_not_allowed", 405],
  ["aborted", 409],
  ["budget_exceeded", 409],
  ["conflict", 409],
  ["foreign_cursor", 409],
  ["not_owner", 409],
  ["owner_lost", 409],
  ["read_only", 409],
  ["resume_failed", 409],
  ["session_closed", 409],
  ["too_large", 413],
  ["unsupported", 422],
  ["limit_exceeded", 429],
  ["rate_limited", 429],
  ["agent_error", 502],
  ["agent_exited", 502],
  ["agent_not_found", 502],
  ["auth_required", 502],
  ["host_unreachable", 502],
  ["protocol_error", 502],
  ["shutting_down", 503],
  ["store_error", 503],
  ["timeout", 504],
]);

export const errorSchema = z.object({
  error: z.object({
    code: z.string(),
    message: z.string(),
    owner: z.string().optional().describe("With `not_owner`: the server that runs the session."),
  }),
});

/** A command for a session that another process runs. */
export function notOwner(id: string, owner: string): TurnwiseError {
  const error = new TurnwiseError("not_owner", `Session ${quote(id)} is run by ${owner}. Send the command there.`);
  return Object.assign(error, { owner });
}

export function noSession(id: string): TurnwiseError {
  return new TurnwiseError("not_found", `There is no session ${quote(id)}.`);
}

export function shuttingDown(): TurnwiseError {
  return new TurnwiseError("shutting_down", "The server is shutting down.");
}

/** Text from a request, made fit for a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
}

export function errorResponse(error: TurnwiseError): Response {
  const { code, message } = error;
  return Response.json(
    { error: { code, message, ...("owner" in error && { owner: error.owner }) } },
    { status: STATUS.get(code) ?? 500, headers: code === "unauthorized" ? { "WWW-Authenticate": "Bearer" } : {} },
  );
}

/** Checks one part of a request, and names the first few things that are wrong with it. */
export function check<Value>(schema: z.ZodType<Value>, value: unknown, what: string): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${path.join(".") || what}: ${message.replace(/^Invalid \w+: /, "")}`.slice(0, 300));
  throw new TurnwiseError("invalid_argument", `Invalid ${faults.join("; ")}.`);
}
