/** What a session's turns did to its files. The checkpoints are on the disk of the server that ran it. */
import { TurnwiseError } from "@turnwise/core";
import type { Host } from "@turnwise/core/node";
import { runsAs, type User } from "../access.ts";
import { type Route, route } from "../http/route.ts";
import type { Settings } from "../options.ts";
import { contextOf, findAgent, operatorOptions } from "../run/launch.ts";
import type { Running } from "../run/running.ts";
import type { TrackedChanges } from "../run/workspace.ts";
import * as schemas from "../schemas.ts";
import { type Services, targetOf } from "./services.ts";

/** Where a stored session's files and checkpoints are. */
export async function placeOf(
  settings: Settings,
  session: schemas.SessionSummary,
  asker: User | undefined,
): Promise<{ host?: Host }> {
  const context = contextOf(runsAs(session, asker), session.metadata);
  return { host: (await operatorOptions(findAgent(settings, session) ?? {}, context)).host };
}

function notTracked(): never {
  throw new TurnwiseError("unsupported", "This server doesn't track the changes that this session makes to files.");
}

export function changeRoutes({ settings, catalog, runner }: Services): Route[] {
  const { store, workspace } = settings;
  const live = ({ changes }: Running): TrackedChanges => changes ?? notTracked();
  const stored = async (session: schemas.SessionSummary, user: User | undefined): Promise<TrackedChanges> =>
    workspace?.openChanges(store, session.id, await placeOf(settings, session, user)) ?? notTracked();

  return [
    route({
      name: "getDiff",
      summary: "One turn's changes on disk, or with no turn, the net change to every file that a turn touched",
      method: "GET",
      path: "/sessions/:id/diff",
      query: schemas.diffQuerySchema,
      result: schemas.diffSchema,
      handle: async (call) => ({
        files: await runner.useIfRunning(
          targetOf(call),
          (running) => live(running).diff(call.query.turn),
          async (session) => (await stored(session, call.user)).diff(call.query.turn),
        ),
      }),
    }),
    route({
      name: "undo",
      summary: "Give the files back as they were before this turn, or before an earlier undo",
      method: "POST",
      path: "/sessions/:id/turns/:turnId/undo",
      body: schemas.undoSchema,
      result: schemas.undoneSchema,
      handle: (call) => {
        const { params, body, user } = call;
        const undoLive = async (running: Running) => ({
          ...(await live(running).undo(params.turnId, body)),
          seq: running.storedSeq,
        });
        return runner.useIfRunning(targetOf(call), undoLive, async (session) => {
          // Only a running session can mark its turns as undone, or rewind.
          if (session.asleep && workspace) return runner.use(targetOf(call), undoLive);
          const undo = await (await stored(session, user)).undo(params.turnId, body);
          return { ...undo, seq: (await catalog.get(params.id)).seq };
        });
      },
    }),
  ];
}
