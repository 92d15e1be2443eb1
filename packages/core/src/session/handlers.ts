import { TurnwiseError } from "../model/errors.ts";
import type { Request } from "../model/request.ts";
import type { SessionOptions } from "../node/options.ts";
import { answerOf } from "./answers.ts";
import type { Session } from "./api.ts";

/** Answers a session's requests with the app's `onApproval` and `onQuestion`. */
export function attachHandlers(session: Session, options: SessionOptions): void {
  const { onApproval, onQuestion, onListenerError = console.error } = options;
  if (!onApproval && !onQuestion) return;
  const isPending = ({ id }: Request): boolean => session.state.requests.some((request) => request.id === id);

  async function decide(request: Request): Promise<void> {
    try {
      const decision = await (request.kind === "approval" ? onApproval : onQuestion)?.(request);
      if (decision !== undefined) await session.answer(request.id, answerOf(request, decision));
    } catch (error) {
      // The agent may withdraw a request while the handler is still thinking.
      if (error instanceof TurnwiseError && ["not_found", "session_closed"].includes(error.code)) return;
      onListenerError(error);
      if (isPending(request)) await session.answer(request.id, answerOf(request, "deny"));
    }
  }

  session.subscribe((event) => event.type === "request.opened" && decide(event.request));
}
