import * as z from "zod";

/** The causes that turnwise names. Later releases may add codes, so treat one you don't know as a general failure. */
export type ErrorCode =
  | "invalid_argument"
  | "unsupported"
  | "not_found"
  | "conflict"
  | "limit_exceeded"
  | "session_closed"
  | "aborted"
  | "timeout"
  | "invalid_recording"
  | "agent_not_found"
  | "agent_exited"
  | "agent_error"
  | "auth_required"
  | "rate_limited"
  | "protocol_error"
  | "resume_failed"
  | "store_error"
  | "owner_lost"
  | "adapter_error"
  | "invalid_output"
  | "budget_exceeded"
  | "host_unreachable"
  | "workspace_error"
  | "prompt_lost"
  | (string & {});

export const failureSchema = z.object({
  code: z.string() as z.ZodType<ErrorCode, ErrorCode>,
  message: z.string(),
  /**
   * A finer cause than `code`. These mean the same for every agent: `context_full`, `output_limit`, `usage_limit`,
   * `overloaded`, `network`, `refusal`, `bad_request` and `server_error`. Any other is the agent's own word.
   */
  kind: z.string().optional(),
  /** The HTTP status that the model's provider answered with. */
  status: z.number().optional(),
});
/** A failure as data: why a turn failed or a session closed. */
export type Failure = z.infer<typeof failureSchema>;

const BRAND = Symbol.for("turnwise.error");

/** Every error that turnwise throws. `instanceof` holds across two installed copies, and across ESM and CommonJS. */
export class TurnwiseError extends Error {
  override readonly name: string = "TurnwiseError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    Object.defineProperty(this, BRAND, { value: true });
  }

  static override [Symbol.hasInstance](value: unknown): value is TurnwiseError {
    return typeof value === "object" && value !== null && BRAND in value;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function failureOf(error: unknown, fallback: ErrorCode): Failure {
  return { code: error instanceof TurnwiseError ? error.code : fallback, message: messageOf(error) };
}

export function errorOf({ code, message }: Failure): TurnwiseError {
  return new TurnwiseError(code, message);
}
