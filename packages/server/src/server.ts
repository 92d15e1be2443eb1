import { type Session, TurnwiseError } from "@turnwise/core";
import type { User } from "./access.ts";
import { Catalog } from "./catalog.ts";
import { quote } from "./errors.ts";
import { answerFailure, createApp } from "./http/app.ts";
import { checkHost, checkOrigin } from "./http/guard.ts";
import { type KeptAgent, type ServerOptions, settingsOf } from "./options.ts";
import { changeRoutes } from "./routes/changes.ts";
import { commandRoutes } from "./routes/commands.ts";
import { lifecycleRoutes } from "./routes/lifecycle.ts";
import { readRoutes } from "./routes/reads.ts";
import type { Services } from "./routes/services.ts";
import { streamRoutes } from "./routes/streams.ts";
import type { SessionKeeper } from "./run/keeper.ts";
import { Probes } from "./run/probes.ts";
import { Runner } from "./run/runner.ts";
import { Slots } from "./run/slots.ts";
import type { TrackedChanges } from "./run/workspace.ts";
import type { SessionSummary } from "./schemas.ts";
import { Connections } from "./streams/connection.ts";
import { Feeds } from "./streams/feeds.ts";
import { LiveLists } from "./streams/live-lists.ts";

/** Answers a request for a path outside the API, once its `Host` has been checked. No token is asked for. */
export type Fallback = (request: Request) => Response | Promise<Response>;

/** Sessions over HTTP. */
export interface Server extends AsyncDisposable {
  /** A Fetch handler. It needs no `this`, and ignores what a framework passes after the request. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** The same handler, with `fallback` in place of the 404 for every path outside the API. */
  withFallback(fallback: Fallback): (request: Request) => Promise<Response>;
  /** Replays a recording into a read-only session, which is held in memory. `user` is whom it belongs to. */
  addRecording(text: string, options?: { title?: string; user?: string }): Promise<SessionSummary>;
  /** Takes commands for a session that the app opened on the server's store, and ends it when the server closes. */
  serve(session: Session, options?: { changes?: TrackedChanges }): Promise<void>;
  /** Ends the agents that run in this process, then its event streams. The sessions can be resumed. Safe to call twice. */
  close(): Promise<void>;
}

/** Makes a server. It listens nowhere: mount its `fetch`, or pass it to `listen` of `@turnwise/server/node`. */
export function createServer<Person extends User = User>(
  options: ServerOptions<Person> | (ServerOptions<Person, KeptAgent> & { keeper: SessionKeeper }),
): Server {
  // `access` only ever gets the users that `authenticate` gave.
  const settings = settingsOf(options as ServerOptions<User, KeptAgent>);
  const catalog = new Catalog(settings);
  const feeds = new Feeds(settings, catalog);
  const slots = new Slots(settings, feeds);
  const runner = new Runner(settings, catalog, slots);
  const probes = new Probes(settings);
  const connections = new Connections(settings);
  const lists = new LiveLists(settings, catalog);
  const services: Services = { settings, catalog, feeds, slots, runner, probes, connections, lists };
  const prefix = `${settings.basePath}/api`;
  const routes = [readRoutes, streamRoutes, lifecycleRoutes, commandRoutes, changeRoutes].flatMap((of) => of(services));
  const app = createApp(settings, catalog, prefix, routes);

  async function serve(session: Session, { changes }: { changes?: TrackedChanges } = {}): Promise<void> {
    if (!(await settings.store.get(session.id))) {
      throw new TurnwiseError(
        "invalid_argument",
        `Session ${quote(session.id)} was not opened on this server's store.`,
      );
    }
    await slots.adopt(session, changes);
  }

  async function shutDown(): Promise<void> {
    await Promise.all([slots.close(), probes.close()]);
    feeds.flush();
    connections.close();
  }
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= shutDown();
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
    addRecording: (text, labels = {}) => catalog.addRecording(text, labels),
    serve,
    close,
    [Symbol.asyncDispose]: close,
  };
}
