/** Server-sent events, which any server can give. */

import { eventSchema, type Failure, TurnwiseError } from "@turnwise/core";
import * as z from "zod";
import type { User } from "../access.ts";
import { check } from "../errors.ts";
import { type Route, route } from "../http/route.ts";
import * as schemas from "../schemas.ts";
import { type Channel, namedFrame, type Outlet } from "../streams/connection.ts";
import { seqOf } from "../streams/feeds.ts";
import type { Pace } from "../streams/stream.ts";
import type { Services } from "./services.ts";

type Opener = (outlet: Outlet) => Channel;

export function streamRoutes({ catalog, slots, feeds, lists, connections }: Services): Route[] {
  async function sessionOpener(
    user: User | undefined,
    id: string,
    cursor: string | undefined,
    whenBehind: Pace["whenBehind"],
  ): Promise<Opener> {
    const session = slots.checkSaved(await catalog.getFor(user, id));
    const after = seqOf(cursor, session);
    return (outlet) => feeds.open(session, after, outlet, whenBehind);
  }

  /** One subscription's refusal leaves the others alone. */
  async function openerOf(user: User | undefined, subscription: schemas.Subscription): Promise<Opener | TurnwiseError> {
    try {
      if ("session" in subscription)
        return await sessionOpener(user, subscription.session, subscription.after, "read the store");
      const query = check(schemas.liveListSchema, subscription.list, "list");
      return (outlet) => lists.open(user, query, outlet);
    } catch (error) {
      if (error instanceof TurnwiseError) return error;
      throw error;
    }
  }

  return [
    route({
      name: "streamEvents",
      summary: "The events after a cursor, or from the start, and then each new one",
      method: "GET",
      path: "/sessions/:id/events",
      query: schemas.eventsQuerySchema,
      result: eventSchema,
      stream: true,
      handle: async ({ params, query, request, user }) => {
        const cursor = request.headers.get("last-event-id") || query.after;
        const open = await sessionOpener(user, params.id, cursor, "end");
        return connections.open(user, request, (connection) => connection.add(open, () => connection.end()));
      },
    }),
    route({
      name: "streamMany",
      summary: "Many sessions' events and live lists on one connection. A `to` event names the key of those after it",
      method: "POST",
      path: "/events",
      body: schemas.subscriptionsSchema,
      result: z.union([eventSchema, schemas.listChangeSchema]),
      stream: true,
      handle: async ({ body, request, user }) => {
        const openers = await Promise.all(
          body.subscriptions.map(async (each) => ({
            to: namedFrame("to", each.key),
            open: await openerOf(user, each),
          })),
        );
        return connections.open(user, request, (connection) => {
          for (const { to, open } of openers) {
            const end = (error?: Failure): void =>
              connection.write(to, namedFrame("end", { error: error && { code: error.code, message: error.message } }));
            if (open instanceof TurnwiseError) end(open);
            else {
              connection.write(to, namedFrame("open", {}));
              connection.add(open, end, to);
            }
          }
        });
      },
    }),
  ];
}
