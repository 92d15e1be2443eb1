/** Reading sessions, which any server can do, and starting and ending them. */
import { eventSchema, itemSchema, snapshotSchema } from "@turnwise/core";
import * as z from "zod";
import type { Catalog } from "../catalog.ts";
import { idFor } from "../http/idempotency.ts";
import { type Route, route } from "../http/route.ts";
import type { Settings } from "../options.ts";
import type { Runner } from "../run/runner.ts";
import * as schemas from "../schemas.ts";
import type { Feeds } from "../streams/feeds.ts";

export function readRoutes(settings: Settings, catalog: Catalog, runner: Runner, feeds: Feeds): Route[] {
  return [
    route({
      name: "getConfig",
      summary: "What this server offers",
      method: "GET",
      path: "/config",
      result: schemas.configSchema,
      handle: async () => ({
        agents: Array.from(settings.agents, ([name, { label = name, adapter, modes }]) => ({
          name,
          label,
          capabilities: [...adapter.capabilities],
          modes,
        })),
        directories: settings.directories,
        recordings: settings.adapterForRecording !== undefined,
        limits: { bodyBytes: settings.limits.bodyBytes, openSessions: settings.limits.openSessions },
      }),
    }),
    route({
      name: "listSessions",
      summary: "List or search sessions, the last updated first",
      method: "GET",
      path: "/sessions",
      query: schemas.listQuerySchema,
      result: schemas.listSchema,
      handle: ({ query }) => catalog.list(query),
    }),
    route({
      name: "getSession",
      summary: "One session's summary",
      method: "GET",
      path: "/sessions/:id",
      result: schemas.summarySchema,
      handle: ({ params }) => catalog.get(params.id),
    }),
    route({
      name: "getSnapshot",
      summary: "The whole session, with all output",
      method: "GET",
      path: "/sessions/:id/snapshot",
      result: snapshotSchema,
      handle: ({ params }) => catalog.readerOf(params.id).snapshot(params.id),
    }),
    route({
      name: "getPage",
      summary: "The last items, or those before a page, with all that runs",
      method: "GET",
      path: "/sessions/:id/page",
      query: schemas.pageQuerySchema,
      result: schemas.pageSchema,
      handle: async ({ params: { id }, query }) => ({
        session: await catalog.get(id),
        ...(await catalog.readerOf(id).page(id, query)),
      }),
    }),
    route({
      name: "getItem",
      summary: "One item with its whole output",
      method: "GET",
      path: "/sessions/:id/items/:itemId",
      result: z.object({ item: itemSchema, seq: z.number().int().describe("The item is as of this event.") }),
      handle: ({ params: { id, itemId } }) => catalog.readerOf(id).item(id, itemId),
    }),
    route({
      name: "streamEvents",
      summary: "The events after a cursor, or from the start, and then each new one",
      method: "GET",
      path: "/sessions/:id/events",
      query: schemas.eventsQuerySchema,
      result: eventSchema,
      stream: true,
      handle: async ({ params, query, request }) => {
        // Hono's Node adapter makes the signal when it is first read, and it would miss a reader that left before that.
        const { signal, method, headers } = request;
        const session = runner.checkSaved(await catalog.get(params.id));
        return feeds.open(session, headers.get("last-event-id") || query.after, { signal, method });
      },
    }),
  ];
}

export function lifecycleRoutes(catalog: Catalog, runner: Runner, feeds: Feeds): Route[] {
  return [
    route({
      name: "createSession",
      summary: "Start an agent",
      method: "POST",
      path: "/sessions",
      body: schemas.createSchema,
      status: 201,
      result: schemas.summarySchema,
      handle: ({ body, key }) => runner.create(idFor(key, "create"), body),
    }),
    route({
      name: "resumeSession",
      summary: "Start a closed session's agent again, on this server",
      method: "POST",
      path: "/sessions/:id/resume",
      body: schemas.choicesSchema,
      result: schemas.summarySchema,
      handle: ({ params, body }) => runner.resume(params.id, body),
    }),
    route({
      name: "forkSession",
      summary: "Continue in a copy, on this server",
      method: "POST",
      path: "/sessions/:id/fork",
      body: schemas.choicesSchema,
      status: 201,
      result: schemas.summarySchema,
      handle: ({ params, body, key }) => runner.fork(params.id, idFor(key, `fork ${params.id}`), body),
    }),
    route({
      name: "closeSession",
      summary: "End the agent, and keep the session",
      method: "POST",
      path: "/sessions/:id/close",
      result: schemas.doneSchema,
      handle: async ({ params }) => {
        await runner.stop(params.id);
        return { seq: (await catalog.get(params.id)).seq };
      },
    }),
    route({
      name: "deleteSession",
      summary: "End the agent, and remove the session for good",
      method: "DELETE",
      path: "/sessions/:id",
      result: z.object({}),
      handle: async ({ params: { id } }) => {
        await runner.stop(id);
        await catalog.readerOf(id).delete(id);
        feeds.end(id);
        return {};
      },
    }),
    route({
      name: "addRecording",
      summary: "Replay a recording into a read-only session",
      method: "POST",
      path: "/recordings",
      query: schemas.uploadQuerySchema,
      body: schemas.uploadSchema,
      text: true,
      status: 201,
      result: schemas.summarySchema,
      handle: ({ body, query }) => catalog.addRecording(body, query.title),
    }),
  ];
}
