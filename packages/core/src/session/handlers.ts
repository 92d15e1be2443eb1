import { type Failure, failureOf } from "../model/errors.ts";
import type { Item } from "../model/item.ts";
import type { Request } from "../model/request.ts";
import { answerOf, type Decision } from "./answers.ts";
import type { Session } from "./api.ts";

const WRONG_ANSWER = ["invalid_argument", "limit_exceeded"];

/** What a handler is told beside the request. */
export interface HandlerContext {
  session: Session;
  /** The call that the request is about, where that is known. */
  item: Item | undefined;
  /** Aborts when the request is settled or withdrawn. */
  signal: AbortSignal;
}

/** Decides a request. If it throws, the request is denied. */
export type Handler = (request: Request, context: HandlerContext) => Decision | Promise<Decision>;

/**
 * Answers a session's requests with the app's handlers, those that already wait too. `fail` gets an answer that could
 * not be delivered. Once `signal` aborts, the requests are left to others.
 */
export function attachHandlers(
  session: Session,
  { onApproval, onQuestion }: { onApproval?: Handler; onQuestion?: Handler },
  { onError, fail, signal: over }: { onError(error: unknown): void; fail(error: Failure): void; signal?: AbortSignal },
): void {
  if (!onApproval && !onQuestion) return;
  const open = new Map<string, AbortController>();

  async function answer(request: Request, decision: NonNullable<Decision>): Promise<void> {
    try {
      await session.answer(request.id, answerOf(request, decision));
    } catch (error) {
      const failure = failureOf(error, "invalid_argument");
      const changesInput = typeof decision === "object" && decision.updatedInput !== undefined;
      if (WRONG_ANSWER.includes(failure.code) || (failure.code === "unsupported" && changesInput)) throw error;
      // The agent may withdraw a request while the handler is still deciding. Otherwise it would wait for good.
      if (failure.code !== "not_found" && failure.code !== "session_closed") fail(failure);
    }
  }

  async function decide(request: Request, handler: Handler): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    const item = request.itemId === undefined ? undefined : session.state.item(request.itemId);
    open.set(request.id, controller);
    try {
      const decision = await handler(request, { session, item, signal });
      if (decision !== undefined) await answer(request, decision);
    } catch (error) {
      if (signal.aborted && (error === signal.reason || (error as Error)?.name === "AbortError")) return;
      onError(error);
      if (!signal.aborted) await answer(request, "deny");
    }
  }

  function handle(request: Request): Promise<void> | undefined {
    const handler = request.kind === "approval" ? onApproval : onQuestion;
    return handler && decide(request, handler);
  }

  const unsubscribe = session.subscribe((event) => {
    if (event.type === "request.closed") {
      open.get(event.requestId)?.abort();
      open.delete(event.requestId);
    }
    return event.type === "request.opened" ? handle(event.request) : undefined;
  });
  over?.addEventListener("abort", () => {
    unsubscribe();
    for (const controller of open.values()) controller.abort();
  });
  for (const request of session.state.requests) handle(request)?.catch(onError);
}
