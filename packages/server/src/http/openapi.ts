import { eventSchema, itemSchema, promptPartSchema, snapshotSchema, turnSchema } from "@turnwise/core";
import * as z from "zod";
import { errorSchema } from "../errors.ts";
import { doneSchema, summarySchema } from "../schemas.ts";
import { accessFor, type Route } from "./route.ts";

/** The version of the HTTP interface, which is not the package's. */
const API_VERSION = "1";

const SHARED: Record<string, z.ZodType> = {
  Done: doneSchema,
  Error: errorSchema,
  Item: itemSchema,
  PromptPart: promptPartSchema,
  SessionEvent: eventSchema,
  SessionSummary: summarySchema,
  Snapshot: snapshotSchema,
  Turn: turnSchema,
};

/** An OpenAPI 3.1 document of the routes. */
export function openApiDocument(routes: Route[], prefix: string): object {
  const registry = z.registry<{ id: string }>();
  const uri = (id: string): string => `#/components/schemas/${id}`;
  for (const [id, schema] of Object.entries(SHARED)) registry.add(schema, { id });

  function content(type: string, schema: z.ZodType, id: string): object {
    if (!registry.has(schema)) registry.add(schema, { id });
    return { [type]: { schema: { $ref: uri(registry.get(schema)?.id ?? id) } } };
  }

  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const { name, summary, body, result } = route;
    const title = name.charAt(0).toUpperCase() + name.slice(1);
    const path = prefix + route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] ??= {};
    paths[path][route.method.toLowerCase()] = {
      operationId: name,
      summary,
      description: route.path.includes(":id")
        ? `A user needs \`${accessFor(route)}\` access to the session.`
        : undefined,
      parameters: parametersOf(route),
      requestBody: body && {
        required: !body.safeParse({}).success,
        content: content(route.text ? "text/plain" : "application/json", body, `${title}Body`),
      },
      responses: {
        [route.status ?? 200]: {
          description: route.stream ? "Each event's `data` is one of these, and its `id` is a cursor." : "Done.",
          content: content(route.stream ? "text/event-stream" : "application/json", result, `${title}Result`),
        },
        default: { description: "A refusal or a failure.", content: content("application/json", errorSchema, "Error") },
      },
    };
  }

  // As input, an object admits fields that it doesn't list, which is what later releases need of a reader.
  const { schemas } = z.toJSONSchema(registry, { uri, io: "input" });
  return {
    openapi: "3.1.0",
    info: { title: "turnwise", version: API_VERSION },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(Object.entries(schemas).map(([id, { $id, $schema, ...schema }]) => [id, schema])),
    },
  };
}

function parametersOf({ path, query, method, stream }: Route): object[] {
  const text = { type: "string" };
  const fields = (query && z.toJSONSchema(query).properties) ?? {};
  return [
    ...Array.from(path.matchAll(/:(\w+)/g), ([, name]) => ({ name, in: "path", required: true, schema: text })),
    ...Object.entries(fields).map(([name, schema]) => ({
      name,
      in: "query",
      schema,
      ...(name === "metadata" && { style: "deepObject", explode: true }),
    })),
    ...(method === "GET" || stream ? [] : [{ name: "Idempotency-Key", in: "header", schema: text }]),
    ...(stream && method === "GET" ? [{ name: "Last-Event-ID", in: "header", schema: text }] : []),
  ];
}
