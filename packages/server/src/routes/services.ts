import type { User } from "../access.ts";
import type { Catalog } from "../catalog.ts";
import type { Settings } from "../options.ts";
import type { Probes } from "../run/probes.ts";
import type { Runner, Target } from "../run/runner.ts";
import type { Slots } from "../run/slots.ts";
import type { Connections } from "../streams/connection.ts";
import type { Feeds } from "../streams/feeds.ts";
import type { LiveLists } from "../streams/live-lists.ts";

/** The parts of one server, which its routes call. */
export interface Services {
  settings: Settings;
  catalog: Catalog;
  feeds: Feeds;
  slots: Slots;
  runner: Runner;
  probes: Probes;
  connections: Connections;
  lists: LiveLists;
}

/** A request to a route that names a session. */
export interface SessionCall {
  params: { id: string };
  user: User | undefined;
}

export function targetOf({ params, user }: SessionCall): Target {
  return { id: params.id, user };
}
