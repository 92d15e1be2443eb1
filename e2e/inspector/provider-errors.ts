/** What providers answer to a wrong key and past a limit: their statuses, and the headers and bodies that agents read. */
import type { Reply } from "@turnwise/testkit";

type HttpError = NonNullable<Reply["error"]>;

function anthropic(status: number, type: string, message: string, headers: Record<string, string>): HttpError {
  const id = "req_011CScriptedScriptedScript";
  const body = { type: "error", error: { type, message }, request_id: id };
  return { status, message, body, headers: { "request-id": id, ...headers } };
}

function openAi(status: number, error: { message: string } & Record<string, unknown>, headers = {}): HttpError {
  return { status, message: error.message, body: { error }, headers: { "x-request-id": "req_scripted", ...headers } };
}

function google(code: number, status: string, message: string, details: object[]): HttpError {
  const headers = { "content-type": "application/json; charset=UTF-8" };
  return { status: code, message, body: { error: { code, message, status, details } }, headers };
}

export const ANTHROPIC = {
  wrongKey: anthropic(401, "authentication_error", "invalid x-api-key", { "x-should-retry": "false" }),
  rateLimit: anthropic(
    429,
    "rate_limit_error",
    "This request would exceed your account's rate limit. Please try again later.",
    {
      "retry-after": "1",
      "x-should-retry": "true",
      "anthropic-ratelimit-requests-limit": "50",
      "anthropic-ratelimit-requests-remaining": "0",
    },
  ),
};

export const OPENAI = {
  wrongKey: openAi(401, {
    message: "Incorrect API key provided: no-key-i****eded.",
    type: "invalid_request_error",
    param: null,
    code: "invalid_api_key",
  }),
  rateLimit: openAi(
    429,
    {
      message:
        "Rate limit reached on requests per min (RPM): Limit 500, Used 500, Requested 1. Please try again in 120ms.",
      type: "requests",
      param: null,
      code: "rate_limit_exceeded",
    },
    { "retry-after-ms": "120", "x-ratelimit-limit-requests": "500", "x-ratelimit-remaining-requests": "0" },
  ),
  /** A ChatGPT plan's allowance, as Codex meets it. */
  usageLimit: openAi(
    429,
    {
      type: "usage_limit_reached",
      message: "The usage limit has been reached",
      plan_type: "plus",
      resets_at: 4102444800,
    },
    {
      "x-codex-primary-used-percent": "100",
      "x-codex-primary-window-minutes": "300",
      "x-codex-primary-reset-at": "4102444800",
    },
  ),
};

export const GOOGLE = {
  /** A 400, where the others answer 401. */
  wrongKey: google(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", [
    { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "API_KEY_INVALID", domain: "googleapis.com" },
  ]),
  rateLimit: google(
    429,
    "RESOURCE_EXHAUSTED",
    "You exceeded your current quota, please check your plan and billing details.",
    [
      {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier", quotaValue: "20" }],
      },
    ],
  ),
};
