/** What any server can tell. */
import { itemSchema, snapshotSchema } from "@turnwise/core";
import * as z from "zod";
import { type Route, route } from "../http/route.ts";
import { openSessionsOf } from "../options.ts";
import { directoriesOf } from "../run/launch.ts";
import * as schemas from "../schemas.ts";
import type { Services } from "./services.ts";

export function readRoutes({ settings, catalog, probes }: Services): Route[] {
  return [
    route({
      name: "getConfig",
      summary: "What this server offers",
      method: "GET",
      path: "/config",
      result: schemas.configSchema,
      handle: async ({ user }) => ({
        agents: Array.from(settings.agents, ([name, { label = name, adapter, modes }]) => ({
          name,
          label,
          capabilities: [...(adapter?.capabilities ?? [])],
          modes,
        })),
        directories: await directoriesOf(settings, user),
        recordings: settings.adapterForRecording !== undefined,
        limits: { bodyBytes: settings.limits.bodyBytes, openSessions: await openSessionsOf(settings, user) },
        user: user?.id,
        changes: settings.workspace ? true : undefined,
      }),
    }),
    route({
      name: "probeAgent",
      summary: "Whether an agent is installed and logged in, with its models and modes",
      method: "GET",
      path: "/agents/:agent/probe",
      result: schemas.probeSchema,
      handle: ({ params, user }) => probes.get(params.agent, user),
    }),
    route({
      name: "listSessions",
      summary: "List or search sessions, the last updated first",
      method: "GET",
      path: "/sessions",
      query: schemas.listQuerySchema,
      result: schemas.listSchema,
      handle: ({ query, user }) => catalog.list(user, query),
    }),
    route({
      name: "getSession",
      summary: "One session's summary",
      method: "GET",
      path: "/sessions/:id",
      result: schemas.summarySchema,
      handle: ({ params, user }) => catalog.getFor(user, params.id),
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
      handle: async ({ params: { id }, query, user }) => ({
        session: await catalog.getFor(user, id),
        ...(await catalog.readerOf(id).page(id, query)),
        sharedStream: true,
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
  ];
}
