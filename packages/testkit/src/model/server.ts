import { randomUUID } from "node:crypto";
import { EventEmitter, on, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { TurnwiseError } from "@turnwise/core";
import { isRecord } from "@turnwise/core/adapter";
import { anthropic } from "./anthropic.ts";
import type { Api, Completion } from "./api.ts";
import { gemini } from "./gemini.ts";
import { openAiChat } from "./openai-chat.ts";
import { openAiResponses } from "./openai-responses.ts";
import { type Gate, type ModelRequest, type Reply, replyOf, Scripts, type Step } from "./script.ts";

const APIS = [anthropic, openAiChat, openAiResponses, gemini];
const DEFAULT_USAGE = { inputTokens: 100, outputTokens: 10 };

/** Options of {@link startScriptedModel}. */
export interface ScriptedModelOptions {
  /**
   * Sees every request first. Giving a reply makes it a side request, which takes no step of a script. A request that
   * offers no tools, or wants JSON and has no script, is one anyway and gets a stock reply; set `request.side = false`
   * to script it.
   */
  side?: (request: ModelRequest) => string | Reply | undefined;
}

/** A model on loopback that says what it is told to. */
export interface ScriptedModel extends AsyncDisposable {
  /** Such as `http://127.0.0.1:50123`. Any prefix, `/v1` for one, may follow. */
  readonly url: string;
  /** Every request so far, in order. */
  readonly requests: readonly ModelRequest[];
  /**
   * Adds steps to the script named by `words`. A request takes the next step of the script whose words come latest in
   * its user text, so a subagent gets its own script through words in its task. `""` matches when nothing else does.
   */
  script(words: string, ...steps: Step[]): void;
  /** The first request, past or future, that passes the test. Rejects if the model closes first. */
  waitFor(test: (request: ModelRequest) => boolean): Promise<ModelRequest>;
  /** Stops listening and drops every connection, stalled ones too. */
  close(): Promise<void>;
}

/** Starts a model that speaks Anthropic's Messages API, OpenAI's chat completions and Responses, and Gemini's API. */
export async function startScriptedModel({ side }: ScriptedModelOptions = {}): Promise<ScriptedModel> {
  const scripts = new Scripts();
  const requests: ModelRequest[] = [];
  const news = new EventEmitter().setMaxListeners(0);

  async function replyTo(api: Api, request: ModelRequest): Promise<Reply> {
    // On the Responses API a prompt with an output schema wants JSON too, but it offers tools and has a script.
    const isTypedPrompt = api.name === "openai-responses" && api.wantsJson(request.body) && request.tools.length > 0;
    if (isTypedPrompt && scripts.route(request)) request.side = false;
    const chosen = side?.(request);
    if (chosen !== undefined) request.side = true;
    if (!request.side) request.script = scripts.route(request);
    requests.push(request);
    news.emit("request", request);
    if (!request.side) return scripts.next(request);
    return replyOf(chosen ?? (api.wantsJson(request.body) ? '{"title":"Scripted"}' : "Scripted"));
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = incoming.url?.split("?")[0] ?? "";
    if (path.endsWith("/count_tokens")) return send(response, 200, { input_tokens: DEFAULT_USAGE.inputTokens });
    if (path.endsWith(":countTokens")) return send(response, 200, { totalTokens: DEFAULT_USAGE.inputTokens });
    const api = incoming.method === "POST" ? APIS.find((each) => each.path.test(path)) : undefined;
    if (!api) return send(response, 404, anthropic.error(404, `The scripted model has no ${incoming.method} ${path}.`));
    try {
      const body = await json(incoming);
      if (!isRecord(body)) throw new TurnwiseError("invalid_argument", "the body is not a JSON object");
      const fields = api.read(body, path);
      const isSide = fields.tools.length === 0 || api.wantsJson(body) || body.max_tokens === 1;
      const request = { api: api.name, ...fields, headers: incoming.headers, body, side: isSide };
      await answer(api, request, await replyTo(api, request), response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else send(response, 400, api.error(400, `The scripted model could not answer: ${String(error)}`));
    }
  }

  const server = createServer(serve).listen(0, "127.0.0.1");
  // An agent that reuses an idle connection just as the server drops it would see an error that no script holds.
  server.keepAliveTimeout = 0;
  await once(server, "listening");

  async function close(): Promise<void> {
    news.emit("close");
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  }

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    script: (words, ...steps) => scripts.add(words, steps),
    async waitFor(test) {
      const seen = requests.find(test);
      if (seen) return seen;
      if (server.listening) {
        for await (const [request] of on(news, "request", { close: ["close"] })) if (test(request)) return request;
      }
      throw new TurnwiseError("aborted", "The scripted model closed before the request came.");
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function send(response: ServerResponse, status: number, body: object, headers: Record<string, string> = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

async function pause(wait: number | Gate | undefined): Promise<void> {
  if (typeof wait === "number") await sleep(wait, undefined, { ref: false });
  else await wait?.pass();
}

function freshId(): string {
  return randomUUID().replaceAll("-", "").slice(0, 20);
}

async function answer(api: Api, request: ModelRequest, reply: Reply, response: ServerResponse): Promise<void> {
  await pause(reply.before);
  if (reply.error) {
    const { status, message, headers, body = api.error(status, message) } = reply.error;
    return send(response, status, body, headers);
  }
  const completion: Completion = {
    id: freshId(),
    model: request.model,
    reasoning: [reply.reasoning ?? []].flat(),
    text: [reply.text ?? []].flat(),
    calls: (reply.calls ?? []).map((call) => ({ ...call, id: call.id ?? `call_${freshId()}` })),
    usage: { cacheReadTokens: 0, ...(reply.usage ?? DEFAULT_USAGE) },
  };
  if (!request.stream) {
    await pause(reply.hold);
    return send(response, 200, api.whole(completion));
  }
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" }).flushHeaders();
  for (const piece of api.stream(completion)) {
    if (response.destroyed) return;
    if (piece === "chunk") await pause(reply.chunkMs);
    else if (piece === "hold") await pause(reply.hold);
    else response.write(`${api.namedEvents ? `event: ${piece.type}\n` : ""}data: ${JSON.stringify(piece)}\n\n`);
  }
  response.end(api.trailer && `data: ${api.trailer}\n\n`);
}
