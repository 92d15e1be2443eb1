/** Starting and ending sessions. */
import * as z from "zod";
import { checkRecordingSize } from "../http/body.ts";
import { idFor, scopeOf } from "../http/idempotency.ts";
import { type Route, route } from "../http/route.ts";
import { withTimeLimit } from "../run/output-schema.ts";
import type { Target } from "../run/runner.ts";
import * as schemas from "../schemas.ts";
import { placeOf } from "./changes.ts";
import { type Services, targetOf } from "./services.ts";

export function lifecycleRoutes({ settings, catalog, runner, feeds }: Services): Route[] {
  const { store, workspace } = settings;

  function rename(target: Target, title: string): Promise<number> {
    return runner.useIfRunning(
      target,
      async (running) => {
        await running.session.rename?.(title);
        return running.storedSeq;
      },
      () => runner.update(target.id, { title }),
    );
  }

  async function remove(target: Target): Promise<void> {
    const { id, user } = target;
    await runner.stop(target);
    // Deleting must work even when the app can't give this user's options any more.
    workspace?.freeCheckpointsOnDelete(store, await placeOf(settings, await catalog.get(id), user).catch(() => ({})));
    await catalog.readerOf(id).delete(id);
    feeds.end(id);
  }

  async function create(target: Target, body: z.infer<typeof schemas.createSchema>): Promise<void> {
    const { title, prompt, promptId = idFor(target.id, "first prompt") } = body;
    const output = body.output && withTimeLimit(body.output);
    const isNew = await runner.create(target, body);
    try {
      if (title !== undefined && (isNew || (await catalog.get(target.id)).title === undefined))
        await rename(target, title);
      if (prompt !== undefined)
        await runner.submit(target, { method: "prompt", id: promptId, prompt, output, mayResend: false });
    } catch (error) {
      // The caller is not told of the session, so none is left behind.
      if (isNew) await remove(target).catch(() => {});
      throw error;
    }
  }

  return [
    route({
      name: "createSession",
      summary: "Start an agent, and with `prompt`, queue its first prompt",
      method: "POST",
      path: "/sessions",
      body: schemas.createSchema,
      status: 201,
      result: schemas.summarySchema,
      handle: async ({ body, key, user }) => {
        const id = idFor(key, scopeOf(user, "create"));
        await create({ id, user }, body);
        return catalog.getFor(user, id);
      },
    }),
    route({
      name: "resumeSession",
      summary: "Start a closed session's agent again, on this server",
      method: "POST",
      path: "/sessions/:id/resume",
      body: schemas.choicesSchema,
      result: schemas.summarySchema,
      handle: async (call) => {
        await runner.resume(targetOf(call), call.body);
        return catalog.getFor(call.user, call.params.id);
      },
    }),
    route({
      name: "forkSession",
      summary:
        "Continue in a copy, on this server. With `agent`, the copy is handed over, and whoever can read may ask",
      method: "POST",
      path: "/sessions/:id/fork",
      access: "read",
      body: schemas.forkSchema,
      status: 201,
      result: schemas.summarySchema,
      handle: async (call) => {
        const { params, body, key, user } = call;
        // The agent's own copy of the conversation is in the owner's home.
        if (body.agent === undefined) await catalog.getFor(user, params.id, "own");
        const id = idFor(key, scopeOf(user, `fork ${params.id}`));
        await runner.fork(targetOf(call), id, body);
        if (body.title !== undefined) await rename({ id, user }, body.title);
        return catalog.getFor(user, id);
      },
    }),
    route({
      name: "handOver",
      summary: "Continue with another agent, which is given the conversation as context",
      method: "POST",
      path: "/sessions/:id/hand-over",
      body: schemas.handOverSchema,
      result: schemas.summarySchema,
      handle: async (call) => {
        await runner.handOver(targetOf(call), call.body);
        return catalog.getFor(call.user, call.params.id);
      },
    }),
    route({
      name: "renameSession",
      summary: "Give a session a title, whether or not its agent runs",
      method: "PUT",
      path: "/sessions/:id/title",
      body: schemas.renameSchema,
      result: schemas.doneSchema,
      handle: async (call) => ({ seq: await rename(targetOf(call), call.body.title) }),
    }),
    route({
      name: "closeSession",
      summary: "End the agent, and keep the session",
      method: "POST",
      path: "/sessions/:id/close",
      result: schemas.doneSchema,
      handle: async (call) => {
        await runner.stop(targetOf(call));
        const { id, seq, asleep } = await catalog.get(call.params.id);
        return { seq: asleep ? await runner.update(id, { asleep: false }) : seq };
      },
    }),
    route({
      name: "deleteSession",
      summary: "End the agent, and remove the session for good",
      method: "DELETE",
      path: "/sessions/:id",
      access: "own",
      result: z.object({}),
      handle: async (call) => {
        await remove(targetOf(call));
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
      handle: async ({ body, query, user }) => {
        checkRecordingSize(body);
        const { id } = await catalog.addRecording(body, { title: query.title, user: user?.id });
        return catalog.getFor(user, id);
      },
    }),
  ];
}
