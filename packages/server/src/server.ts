import { TurnwiseError } from "@turnwise/core";
import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import { Catalog } from "./catalog.ts";
import { check, errorResponse, quote } from "./errors.ts";
import { parseJson, readText } from "./http/body.ts";
import { checkHost, checkOrigin, requireToken } from "./http/guard.ts";
import { KeyedResults } from "./http/idempotency.ts";
import { openApiDocument } from "./http/openapi.ts";
import type { Route } from "./http/route.ts";
import { type ServerOptions, type Settings, settingsOf } from "./options.ts";
import { commandRoutes } from "./routes/commands.ts";
import { lifecycleRoutes, readRoutes } from "./routes/sessions.ts";
import { Runner } from "./run/runner.ts";
import { idSchema, type SessionSummary } from "./schemas.ts";
import { Feeds } from "./streams/feeds.ts";

/** KeyedResults a request for a path outside the API, once its `Host` has been checked. No token is asked for. */
export type Fallback = (request: Request) => Response | Promise<Response>;

/** Sessions over HTTP. */
export interface Server extends AsyncDisposable {
  /** A Fetch handler. It needs no `this`, and ignores what a framework passes after the request. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** The same handler, with `fallback` in place of the 404 for every path outside the API. */
  withFallback(fallback: Fallback): (request: Request) => Promise<Response>;
  /** Replays a recording into a read-only session, which is held in memory. */
  addRecording(text: string, options?: { title?: string }): Promise<SessionSummary>;
  /** Ends the agents that this server runs, then its event streams. The sessions can be resumed. Safe to call twice. */
  close(): Promise<void>;
}

/** Makes a server. It listens nowhere: mount its `fetch`, or pass it to `listen` of `@turnwise/server/node`. */
export function createServer(options: ServerOptions): Server {
  const settings = settingsOf(options);
  const catalog = new Catalog(settings);
  const feeds: Feeds = new Feeds(settings, catalog, (id) => runner.seqOf(id));
  const runner: Runner = new Runner(settings, catalog, feeds);
  const prefix = `${settings.basePath}/api`;
  const app = createApp(settings, prefix, [
    ...readRoutes(settings, catalog, runner, feeds),
    ...lifecycleRoutes(catalog, runner, feeds),
    ...commandRoutes(runner),
  ]);

  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= runner.close().finally(() => feeds.close());
    return closing;
  };
  const handler = (fallback?: Fallback) => async (request: Request) => {
    try {
      checkHost(request, settings.hosts);
      if (fallback && !`${new URL(request.url).pathname}/`.startsWith(`${prefix}/`)) return await fallback(request);
      checkOrigin(request, settings.origins);
      return await app.fetch(request);
    } catch (error) {
      return answerFailure(error, settings);
    }
  };
  return {
    fetch: handler(),
    withFallback: handler,
    addRecording: (text, { title } = {}) => catalog.addRecording(text, title),
    close,
    [Symbol.asyncDispose]: close,
  };
}

function createApp(settings: Settings, prefix: string, routes: Route[]): Hono {
  const { token, origins, limits } = settings;
  const app = new Hono();
  const api = app.basePath(prefix);
  const results = new KeyedResults();
  app.onError((error) => answerFailure(error, settings));
  app.notFound(({ req }) => {
    return errorResponse(
      new TurnwiseError("not_found", `There is no route ${quote(req.path)}. See ${prefix}/openapi.json.`),
    );
  });

  // A preflight carries no token, and is answered here.
  const allowHeaders = ["Authorization", "Content-Type", "Idempotency-Key", "Last-Event-ID"];
  api.use(cors({ origin: origins, allowHeaders, allowMethods: ["GET", "POST", "PUT", "DELETE"], maxAge: 600 }));
  api.use(requireToken(token));

  for (const route of routes) {
    api.on(route.method, route.path, (context) => serve(route, context, results, limits.bodyBytes));
  }
  for (const path of new Set(routes.map((route) => route.path))) {
    const allowed = routes.flatMap((route) => (route.path === path ? [route.method] : [])).join(", ");
    api.all(path, ({ req }) => {
      const response = errorResponse(
        new TurnwiseError("method_not_allowed", `This route takes ${allowed}, not ${req.method}.`),
      );
      response.headers.set("Allow", allowed);
      return response;
    });
  }
  let document: object | undefined;
  api.get("/openapi.json", () => {
    document ??= openApiDocument(routes, prefix);
    return Response.json(document);
  });
  return app;
}

async function serve(route: Route, { req }: Context, results: KeyedResults, bodyBytes: number): Promise<Response> {
  const params: Record<string, string> = req.param();
  if (params.id !== undefined) check(idSchema, params.id, "session's id");
  const query = route.query && check(route.query, req.query(), "query");
  const text = route.method === "GET" ? "" : await readText(req.raw, bodyBytes);
  const body = route.body && check(route.body, route.text ? text : parseJson(text), "body");
  const key =
    route.method === "GET" ? undefined : check(idSchema.optional(), req.header("idempotency-key"), "Idempotency-Key");

  const run = (): Promise<unknown> => route.handle({ params, query, body, key, request: req.raw });
  const result = await (key === undefined ? run() : results.once(`${route.method} ${req.path}`, key, body, run));
  if (result instanceof Response) return result;
  return Response.json(result, {
    status: route.status ?? 200,
    headers: { "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff" },
  });
}

function answerFailure(error: unknown, { onError }: Settings): Response {
  if (error instanceof TurnwiseError) return errorResponse(error);
  onError(error);
  return errorResponse(new TurnwiseError("internal", "The server failed. Its log has the cause."));
}
