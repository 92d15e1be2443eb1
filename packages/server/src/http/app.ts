/** The way of every request: who asks, whether it is well formed, whether they may, and then the route. */
import { TurnwiseError } from "@turnwise/core";
import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import type { User } from "../access.ts";
import type { Catalog } from "../catalog.ts";
import { check, errorResponse, quote } from "../errors.ts";
import type { Settings } from "../options.ts";
import { idSchema } from "../schemas.ts";
import { parseJson, readText } from "./body.ts";
import { identifier } from "./guard.ts";
import { KeyedResults, scopeOf } from "./idempotency.ts";
import { openApiDocument } from "./openapi.ts";
import { accessFor, type Route } from "./route.ts";

type Env = { Variables: { user: User | undefined; signal: AbortSignal } };

export function createApp(settings: Settings, catalog: Catalog, prefix: string, routes: Route[]): Hono<Env> {
  const app = new Hono<Env>();
  const api = app.basePath(prefix);
  const results = new KeyedResults();
  const identify = identifier(settings);
  app.onError((error) => answerFailure(error, settings));
  app.notFound(({ req }) => {
    return errorResponse(
      new TurnwiseError("not_found", `There is no route ${quote(req.path)}. See ${prefix}/openapi.json.`),
    );
  });

  // A preflight carries no token, and is answered here. An app's own login may use cookies, and any header.
  const credentials = settings.authenticate !== undefined;
  const allowHeaders = credentials ? [] : ["Authorization", "Content-Type", "Idempotency-Key", "Last-Event-ID"];
  const allowMethods = ["GET", "POST", "PUT", "DELETE"];
  api.use(cors({ origin: settings.origins, allowHeaders, allowMethods, credentials, maxAge: 600 }));
  api.use(async (context, next) => {
    // Hono's Node adapter makes the signal when it is first read, and it would miss a reader that left before that.
    context.set("signal", context.req.raw.signal);
    context.set("user", await identify(context.req.raw));
    await next();
  });

  async function serve(route: Route, context: Context<Env>): Promise<Response> {
    const { req } = context;
    const user = context.get("user");
    const params: Record<string, string> = req.param();
    if (params.id !== undefined) check(idSchema, params.id, "session id");
    const query = route.query && check(route.query, queryOf(req.query()), "query");
    const text = route.method === "GET" ? "" : await readText(req.raw, settings.limits.bodyBytes);
    const body = route.body && check(route.body, route.text ? text : parseJson(text), "request");
    const isRead = route.method === "GET" || route.stream;
    const key = isRead ? undefined : check(idSchema.optional(), req.header("idempotency-key"), "Idempotency-Key");

    const run = async (): Promise<unknown> => {
      // Every route that names a session passes here, so none can forget to ask.
      if (user && params.id !== undefined) await catalog.getFor(user, params.id, accessFor(route));
      const request = { method: req.method, headers: req.raw.headers, signal: context.get("signal") };
      return route.handle({ params, query, body, key, user, request });
    };
    const scope = scopeOf(user, `${route.method} ${req.path}`);
    const result = await (key === undefined ? run() : results.once(scope, key, body, run));
    if (result instanceof Response) return result;
    return Response.json(result, {
      status: route.status ?? 200,
      headers: { "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff" },
    });
  }

  for (const route of routes) api.on(route.method, route.path, (context) => serve(route, context));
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

/** Gathers `metadata[name]=value` into one map. */
function queryOf(fields: Record<string, string>): object {
  const plain: [string, unknown][] = [];
  const labels: [string, string][] = [];
  for (const [name, value] of Object.entries(fields)) {
    const label = /^metadata\[(.*)\]$/s.exec(name)?.[1];
    if (label === undefined) plain.push([name, value]);
    else labels.push([label, value]);
  }
  return { ...Object.fromEntries(plain), ...(labels.length > 0 && { metadata: Object.fromEntries(labels) }) };
}

export function answerFailure(error: unknown, { onError }: Settings): Response {
  if (error instanceof TurnwiseError) return errorResponse(error);
  onError(error);
  return errorResponse(new TurnwiseError("internal", "The server failed. Its log has the cause."));
}
