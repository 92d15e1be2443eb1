/** What only the server that runs a session can do with it. */
import { answerSchema, type Session } from "@turnwise/core";
import { idFor } from "../http/idempotency.ts";
import { type Route, route } from "../http/route.ts";
import { type Runner, storedSeq } from "../run/runner.ts";
import * as schemas from "../schemas.ts";

export function commandRoutes(runner: Runner): Route[] {
  const result = schemas.doneSchema;

  async function command(id: string, run: (session: Session) => Promise<void>): Promise<{ seq: number }> {
    const { session } = await runner.running(id);
    await run(session);
    return { seq: storedSeq(session) };
  }

  function submit(method: "prompt" | "steer", path: `/sessions/:id/${"prompts" | "steer"}`, summary: string): Route {
    return route({
      name: method,
      summary,
      method: "POST",
      path,
      body: schemas.promptSchema,
      status: 202,
      result: schemas.acceptedSchema,
      handle: async ({ params, body, key }) => {
        const promptId = body.id ?? idFor(key, "prompt");
        return { promptId, seq: await runner.submit(params.id, method, promptId, body.prompt) };
      },
    });
  }

  return [
    submit("prompt", "/sessions/:id/prompts", "Queue a prompt"),
    submit("steer", "/sessions/:id/steer", "Add a prompt to the running turn"),
    route({
      name: "withdraw",
      summary: "Take a prompt out of the queue",
      method: "DELETE",
      path: "/sessions/:id/prompts/:promptId",
      result,
      handle: ({ params }) => command(params.id, (session) => session.withdraw(params.promptId)),
    }),
    route({
      name: "abortPrompt",
      summary: "Withdraw a prompt if it is queued, or interrupt its turn, and no other, if that runs",
      method: "POST",
      path: "/sessions/:id/prompts/:promptId/abort",
      result,
      handle: async ({ params }) => {
        const { session, prompts } = await runner.running(params.id);
        prompts.abort(params.promptId);
        return { seq: storedSeq(session) };
      },
    }),
    route({
      name: "interrupt",
      summary: "Stop the running turn, and wait for its end",
      method: "POST",
      path: "/sessions/:id/interrupt",
      result,
      handle: ({ params }) => command(params.id, (session) => session.interrupt()),
    }),
    route({
      name: "answer",
      summary: "Settle an approval or a question",
      method: "POST",
      path: "/sessions/:id/requests/:requestId/answer",
      body: answerSchema,
      result,
      handle: ({ params, body }) => command(params.id, (session) => session.answer(params.requestId, body)),
    }),
    route({
      name: "setOption",
      summary: "Change a setting, such as the model",
      method: "PUT",
      path: "/sessions/:id/options/:optionId",
      body: schemas.optionSchema,
      result,
      handle: async ({ params, body }) => ({ seq: await runner.setOption(params.id, params.optionId, body.value) }),
    }),
    route({
      name: "stop",
      summary: "Stop one subagent or background command",
      method: "POST",
      path: "/sessions/:id/items/:itemId/stop",
      result,
      handle: ({ params }) => command(params.id, (session) => session.stop(params.itemId)),
    }),
    route({
      name: "compact",
      summary: "Have the agent summarize the conversation",
      method: "POST",
      path: "/sessions/:id/compact",
      body: schemas.compactSchema,
      result,
      handle: ({ params, body }) => command(params.id, (session) => session.compact(body.instructions)),
    }),
    route({
      name: "rewind",
      summary: "Make the agent forget this turn and all after it",
      method: "POST",
      path: "/sessions/:id/turns/:turnId/rewind",
      result,
      handle: ({ params }) => command(params.id, (session) => session.rewind(params.turnId)),
    }),
    route({
      name: "listAgentSessions",
      summary: "The conversations that the agent itself has kept",
      method: "GET",
      path: "/sessions/:id/agent-sessions",
      result: schemas.agentSessionsSchema,
      handle: async ({ params }) => ({ sessions: await (await runner.running(params.id)).session.listAgentSessions() }),
    }),
  ];
}
