/** What only the server that runs a session can do with it. */
import { type AgentSession, answerSchema, TurnwiseError } from "@turnwise/core";
import type * as z from "zod";
import { idFor, scopeOf } from "../http/idempotency.ts";
import { type Route, route } from "../http/route.ts";
import { checkMode } from "../run/launch.ts";
import { withTimeLimit } from "../run/output-schema.ts";
import { closedError } from "../run/runner.ts";
import type { Running } from "../run/running.ts";
import * as schemas from "../schemas.ts";
import { type Services, type SessionCall, targetOf } from "./services.ts";

type Command = (running: Running) => Promise<void>;
type Done = Promise<{ seq: number }>;

export function commandRoutes({ settings, runner, slots }: Services): Route[] {
  const result = schemas.doneSchema;
  const thenSeq = (command: Command) => (running: Running) => command(running).then(() => ({ seq: running.storedSeq }));

  /** For a command that wakes a sleeping agent. */
  const waking = (call: SessionCall, command: Command): Done => runner.use(targetOf(call), thenSeq(command));

  /** For a command about work under way. A sleeping session has none: that is `missing`, or else nothing to do. */
  const onWork = (call: SessionCall, command: Command, missing?: string): Done =>
    runner.useIfRunning(targetOf(call), thenSeq(command), async (session) => {
      if (!session.asleep) throw closedError(session);
      if (missing) throw new TurnwiseError("not_found", missing);
      return { seq: session.seq };
    });

  function submit(
    method: "prompt" | "steer",
    path: `/sessions/:id/${"prompts" | "steer"}`,
    summary: string,
    schema: z.ZodType<z.infer<typeof schemas.promptSchema>>,
  ): Route {
    return route({
      name: method,
      summary,
      method: "POST",
      path,
      body: schema,
      status: 202,
      result: schemas.acceptedSchema,
      handle: async (call) => {
        const { body, key, user } = call;
        const id = body.id ?? idFor(key, scopeOf(user, "prompt"));
        const output = body.output && withTimeLimit(body.output);
        const submission = { method, id, prompt: body.prompt, output, mayResend: body.id !== undefined };
        return { promptId: id, seq: await runner.submit(targetOf(call), submission) };
      },
    });
  }

  /** An agent lists all that is in its home folder. Where users share one, only a user's own sessions are theirs. */
  async function agentSessions({ session, agent }: Running, { user }: SessionCall): Promise<AgentSession[]> {
    const all = await session.listAgentSessions();
    const { info } = session.state;
    if (!user || (agent.homePerUser && info.user === user.id)) return all;
    const own = new Set([info.resumeToken]);
    let cursor: string | undefined;
    do {
      const page = await settings.store.list({ user: user.id, agent: info.agent, limit: 1000, cursor });
      for (const { agentSessionId } of page.sessions) own.add(agentSessionId);
      cursor = page.next;
    } while (cursor !== undefined);
    return all.filter(({ resumeToken }) => own.has(resumeToken));
  }

  return [
    submit("prompt", "/sessions/:id/prompts", "Queue a prompt, or send an unsent one again", schemas.promptSchema),
    submit("steer", "/sessions/:id/steer", "Add a prompt to the running turn", schemas.steerSchema),
    route({
      name: "withdraw",
      summary: "Take a prompt out of the queue, or drop an unsent one, for which no agent need run",
      method: "DELETE",
      path: "/sessions/:id/prompts/:promptId",
      result,
      handle: (call) =>
        runner.useIfRunning(
          targetOf(call),
          thenSeq(({ session }) => session.withdraw(call.params.promptId)),
          async ({ id }) => ({ seq: await runner.update(id, { withdraw: call.params.promptId }) }),
        ),
    }),
    route({
      name: "abortPrompt",
      summary: "Withdraw a prompt if it is queued, or interrupt its turn, and no other, if that runs",
      method: "POST",
      path: "/sessions/:id/prompts/:promptId/abort",
      result,
      handle: (call) => onWork(call, ({ prompts }) => prompts.abort(call.params.promptId)),
    }),
    route({
      name: "interrupt",
      summary: "Stop the running turn, and wait for its end",
      method: "POST",
      path: "/sessions/:id/interrupt",
      body: schemas.interruptSchema,
      result,
      handle: (call) => onWork(call, ({ session }) => session.interrupt(call.body)),
    }),
    route({
      name: "answer",
      summary: "Settle an approval or a question. With `authenticate`, `user` is always whoever asks",
      method: "POST",
      path: "/sessions/:id/requests/:requestId/answer",
      body: answerSchema,
      result,
      handle: (call) => {
        const answer = { ...call.body, ...(call.user && { user: call.user.id }) };
        return onWork(
          call,
          ({ session }) => session.answer(call.params.requestId, answer),
          "That request has been settled.",
        );
      },
    }),
    route({
      name: "setOption",
      summary: "Change a setting, such as the model",
      method: "PUT",
      path: "/sessions/:id/options/:optionId",
      body: schemas.optionSchema,
      result,
      handle: (call) =>
        waking(call, async ({ session, agent }) => {
          if (call.params.optionId === "mode") checkMode(agent, call.body.value);
          await session.setOption(call.params.optionId, call.body.value);
        }),
    }),
    route({
      name: "stop",
      summary: "Stop one subagent or background command",
      method: "POST",
      path: "/sessions/:id/items/:itemId/stop",
      result,
      handle: (call) => onWork(call, ({ session }) => session.stop(call.params.itemId), "That work has ended."),
    }),
    route({
      name: "compact",
      summary: "Have the agent summarize the conversation",
      method: "POST",
      path: "/sessions/:id/compact",
      body: schemas.compactSchema,
      result,
      handle: (call) => waking(call, ({ session }) => session.compact(call.body.instructions)),
    }),
    route({
      name: "rewind",
      summary: "Make the agent forget this turn and all after it",
      method: "POST",
      path: "/sessions/:id/turns/:turnId/rewind",
      result,
      handle: (call) => waking(call, ({ session }) => session.rewind(call.params.turnId)),
    }),
    route({
      name: "sleep",
      summary: "End an idle agent until the next prompt",
      method: "POST",
      path: "/sessions/:id/sleep",
      result,
      handle: (call) =>
        onWork(call, async ({ session }) => {
          if (!session.sleep) throw new TurnwiseError("unsupported", "This session can't sleep.");
          await session.sleep();
          await slots.find(session.id);
        }),
    }),
    route({
      name: "listAgentSessions",
      summary: "The conversations that the agent itself has kept",
      method: "GET",
      path: "/sessions/:id/agent-sessions",
      access: "own",
      result: schemas.agentSessionsSchema,
      handle: async (call) => ({
        sessions: await runner.use(targetOf(call), (running) => agentSessions(running, call)),
      }),
    }),
  ];
}
