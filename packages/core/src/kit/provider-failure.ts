import type { ErrorCode, Failure } from "../model/errors.ts";

/** What an agent tells of a failed model call. */
export interface ProviderError {
  message: string;
  /** The HTTP status, where the agent has a field for it. Otherwise it is looked for in the message. */
  status?: number | null;
  /** The agent's or provider's own word for the error, such as `rate_limit` or `contextWindowExceeded`. */
  name?: string | null;
}

interface Cause {
  code?: ErrorCode;
  kind?: string;
  /** Matches the error's name, in lower case and with letters only. */
  name: RegExp;
  /** Matches the message, where the words tell more than the status does. */
  words?: RegExp;
  statuses?: readonly number[];
}

/** The first that matches counts, so a finer cause comes before the one that shares its status. */
const CAUSES: readonly Cause[] = [
  {
    code: "auth_required",
    name: /^(?:unauthori[sz]ed|unauthenticated|authentication(?:failed|error)|invalidapikey)$/,
    words: /\b(?:authentication_error|invalid_api_key|API_KEY_INVALID)\b/,
    statuses: [401],
  },
  {
    code: "rate_limited",
    kind: "usage_limit",
    name: /(?:usage|spend)limit|insufficientquota|quotaexceeded/,
    words: /\b(?:usage_limit_reached|insufficient_quota|(?:hit|reached) your (?:\w+ )?limit|usage limit reached)\b/i,
  },
  { kind: "usage_limit", name: /^billing/, words: /\bcredit balance is too low\b/i, statuses: [402] },
  {
    code: "rate_limited",
    name: /ratelimit|resourceexhausted|toomanyrequests/,
    words: /\b(?:rate_limit_(?:error|exceeded)|RESOURCE_EXHAUSTED)\b/,
    statuses: [429],
  },
  {
    kind: "context_full",
    name: /context(?:window|length|overflow)|prompttoolong/,
    words:
      /\b(?:prompt is too long|context_length_exceeded|maximum context length|exceeds the context window|input token count.{0,20} exceeds)/i,
  },
  { kind: "output_limit", name: /maxoutputtokens|^maxtokens$|outputlength/ },
  { kind: "overloaded", name: /overloaded/, words: /\boverloaded(?:_error)?\b/i, statuses: [503, 529] },
  { kind: "refusal", name: /refusal|contentfilter|contentpolicy/, words: /\bcontent_(?:filter|policy_violation)\b/ },
  { kind: "bad_request", name: /^(?:bad|invalid)request/, statuses: [400, 404, 413, 422] },
  { kind: "server_error", name: /^(?:internal)?servererror$/, statuses: [500, 502, 504] },
  {
    kind: "network",
    name: /connectionfailed|connectionerror|disconnected|^network/,
    words: /\b(?:ECONNREFUSED|ECONNRESET|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|fetch failed|connection error)\b/i,
  },
];

/** `429 {…}`, `API error (429)`, `API Error: 429`, `unexpected status 429`, `HTTP 429` and `"code": 429`. */
const STATUS = /(?:^|\b(?:API error|status(?: code)?|HTTP)[: (]{1,3}|"(?:code|status)\\?": ?)([45]\d\d)\b(?![.,]\d)/i;
/** A provider names the cause early, and may go on to quote the request. */
const SEARCHED_CHARS = 2000;

/**
 * Classes a failed model call in the same way for every agent: 401 is `auth_required`, 429 `rate_limited`, and the rest
 * `agent_error`, with a `kind` where the name, the status or the words tell one. An unknown name becomes the `kind`.
 */
export function providerFailure({ message, status: given, name }: ProviderError): Failure {
  const text = message.slice(0, SEARCHED_CHARS);
  const status = given ?? (Number(STATUS.exec(text)?.[1]) || undefined);
  const word = (name ?? "").toLowerCase().replace(/[^a-z]/g, "");
  const cause = CAUSES.find(
    (each) => each.name.test(word) || each.words?.test(text) || (status && each.statuses?.includes(status)),
  );
  const kind = cause ? cause.kind : /^(?:|unknown(?:error)?|other|error)$/.test(word) ? undefined : name;
  const code = cause?.code ?? "agent_error";
  return { code, message, ...(kind && { kind }), ...(status !== undefined && { status }) };
}
