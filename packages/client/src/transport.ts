/** Requests to the server: the token, errors, retries, and the way to a session's owner. */
import { TurnwiseError } from "@turnwise/core";

/** The options of {@link createClient}. */
export interface ClientOptions {
  /** The server, without `/api`. In a browser it may be relative to the page. */
  url: string;
  /** Sent as `Authorization: Bearer TOKEN`. An app that signs in by a cookie or by `headers` needs none. */
  token?: string;
  /** Gives more headers for each request, such as a token that expires. */
  headers?: () => Record<string, string> | Promise<Record<string, string>>;
  /** `include` sends cookies to a server of another origin. */
  credentials?: "omit" | "same-origin" | "include";
  /**
   * The other servers that share its store. A command that one of them must take is sent there, with the token. A
   * server that is not listed is never contacted. In a browser, each needs the page's origin in its `origins`.
   */
  servers?: string[];
  /** How long a request is retried while the server can't be reached. The default is 10 seconds. */
  retryForMs?: number;
  fetch?: typeof fetch;
}

export interface RequestOptions {
  query?: Record<string, string | number | boolean | undefined>;
  /** Sent as JSON, unless it is a string. */
  body?: object | string;
  /** The `Idempotency-Key`. The default is a new one. */
  key?: string;
  signal?: AbortSignal;
}

const TRANSIENT = new Set(["unreachable", "shutting_down"]);

export class Transport {
  readonly url: string;
  readonly #servers: string[];
  readonly #retryForMs: number;
  readonly #fetch: typeof fetch;

  constructor(private readonly options: ClientOptions) {
    const { token } = options;
    if (token !== undefined && (typeof token !== "string" || !/^[!-~]+$/.test(token))) {
      throw new TurnwiseError(
        "invalid_argument",
        "`token` must be one or more visible ASCII characters, with no space.",
      );
    }
    this.url = serverUrl(options.url);
    this.#servers = (options.servers ?? []).map(serverUrl);
    this.#retryForMs = options.retryForMs ?? 10_000;
    if (!(this.#retryForMs >= 0)) throw new TurnwiseError("invalid_argument", "`retryForMs` must be 0 or more.");
    this.#fetch = (input, init) => (options.fetch ?? fetch)(input, init);
  }

  /** Every attempt carries one `Idempotency-Key`, so the command runs once however many arrive. */
  async request<Result>(
    method: string,
    path: string,
    { query = {}, body, key = randomId(), signal }: RequestOptions = {},
  ): Promise<Result> {
    const search = String(
      new URLSearchParams(
        Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]])),
      ),
    );
    const headers: Record<string, string> = method === "GET" ? {} : { "Idempotency-Key": key };
    if (body !== undefined) headers["Content-Type"] = typeof body === "string" ? "text/plain" : "application/json";
    const init = { method, headers, body: typeof body === "object" ? JSON.stringify(body) : body, signal };

    let deadline: number | undefined;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#toOwner(search ? `${path}?${search}` : path, init);
      } catch (error) {
        deadline ??= Date.now() + this.#retryForMs;
        if (!(error instanceof TurnwiseError && TRANSIENT.has(error.code)) || Date.now() >= deadline) throw error;
        await pause(attempt, signal);
      }
    }
  }

  /** One attempt to open an event stream. Any server streams any session, so this needs no owner. */
  async stream(
    path: string,
    { lastEventId, body, signal }: { lastEventId?: string; body?: object; signal: AbortSignal },
  ): Promise<ReadableStream<Uint8Array>> {
    const headers = {
      Accept: "text/event-stream",
      ...(lastEventId !== undefined && { "Last-Event-ID": lastEventId }),
      ...(body && { "Content-Type": "application/json" }),
    };
    const response = await this.#send(this.url, path, {
      headers,
      signal,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    if (response.ok && response.body && response.headers.get("content-type")?.startsWith(headers.Accept)) {
      return response.body;
    }
    throw refusal(this.url, response, await response.text());
  }

  async #toOwner<Result>(path: string, init: Init): Promise<Result> {
    const tried = new Set<string>();
    for (let url = this.url; ; ) {
      tried.add(url);
      const response = await this.#send(url, path, init);
      const text = await response.text().catch((cause) => Promise.reject(unreachable(url, cause, init.signal)));
      const result = response.ok ? parse(text) : undefined;
      if (result !== undefined) return result as Result;

      const error = refusal(url, response, text);
      const owner = error.owner !== undefined && URL.canParse(error.owner) ? trimmed(new URL(error.owner)) : undefined;
      if (owner === undefined || tried.has(owner) || !this.#servers.includes(owner)) throw error;
      url = owner;
    }
  }

  async #send(url: string, path: string, init: Init): Promise<Response> {
    const { token, credentials, headers: more } = this.options;
    try {
      const headers = {
        ...(token && { Authorization: `Bearer ${token}` }),
        ...(more && (await more())),
        ...init.headers,
      };
      return await this.#fetch(`${url}/api${path}`, { ...init, headers, credentials, redirect: "manual" });
    } catch (cause) {
      throw unreachable(url, cause, init.signal);
    }
  }
}

type Init = RequestInit & { headers: Record<string, string> };

/** Builds a path whose values stay single segments. */
export function path(literals: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: literals }, ...values.map(segment));
}

function segment(value: string): string {
  // A URL can't hold these: the dots would climb to another route, escaped or not.
  if (typeof value !== "string" || /^\.{0,2}$|\p{Surrogate}/u.test(value)) {
    throw new TurnwiseError("invalid_argument", `${JSON.stringify(value)} is not an id that a URL can hold.`);
  }
  return encodeURIComponent(value);
}

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Waits longer with each attempt, and unevenly, so that the clients of a restarted server don't all return at once. */
export function pause(attempt: number, signal?: AbortSignal): Promise<void> {
  return sleep(Math.min(100 * 2 ** attempt, 3000) * (0.5 + Math.random() / 2), signal);
}

/** Resolves early when `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const timer = setTimeout(done, ms);
    signal?.addEventListener("abort", done);
    function done(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    }
  });
}

function serverUrl(text: string): string {
  const base = globalThis.location?.href;
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return trimmed(url);
  throw new TurnwiseError("invalid_argument", `${JSON.stringify(text)} is not an http or https URL.`);
}

function trimmed(url: URL): string {
  return url.origin + url.pathname.replace(/\/$/, "");
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function unreachable(url: string, cause: unknown, signal: AbortSignal | null | undefined): TurnwiseError {
  if (signal?.aborted) return new TurnwiseError("aborted", "The request was aborted.", { cause });
  const hint =
    globalThis.location && !url.startsWith(location.origin) ? ", or doesn't list this page in its `origins`" : "";
  return new TurnwiseError("unreachable", `The server at ${url} can't be reached${hint}.`, { cause });
}

function refusal(url: string, { status }: Response, text: string): TurnwiseError & { owner?: string } {
  const { code, message, owner } = (parse(text) as { error?: Record<string, unknown> } | null | undefined)?.error ?? {};
  if (typeof code === "string" && typeof message === "string") {
    return Object.assign(new TurnwiseError(code, message), typeof owner === "string" ? { owner } : {});
  }
  // A proxy answers for a server that is down or busy.
  if (status >= 500 || status === 408 || status === 429) {
    return new TurnwiseError("unreachable", `The server at ${url} can't be reached: status ${status}.`);
  }
  return new TurnwiseError(
    "protocol_error",
    `${url} answered with status ${status}, and not as a turnwise server does.`,
  );
}
