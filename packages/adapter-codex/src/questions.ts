import type { Question } from "@turnwise/core";
import { type CommandOf, fieldsOf } from "@turnwise/core/adapter";
import { OpenRequests } from "@turnwise/core/kit";
import { tellDenial } from "./denials.ts";
import { readAsyncQuestions } from "./item-wire.ts";
import { repliesIn, textOfReplies } from "./replies.ts";
import type { Report } from "./report.ts";
import type { Rpc } from "./rpc.ts";
import type { Input, WireItem } from "./wire.ts";

const OPTIONS = [
  { id: "answer", kind: "answer", label: "Answer" },
  { id: "skip", kind: "deny", label: "Skip" },
] as const;
const SKIPPED = "The user has skipped your questions, and will not answer them.";

const requestIdOf = (callId: string | undefined): string => `question:${callId}`;

/** What the model asks with `request_user_input_async`. It works on, and takes the answer as a message from the user. */
export class Questions {
  readonly #open: OpenRequests<{ turnId: string; callId: string }>;
  readonly #rpc: Rpc;

  constructor(report: Report, rpc: Rpc) {
    this.#open = new OpenRequests({ report });
    this.#rpc = rpc;
  }

  /** Opens a request if this message asks anything. */
  asked(turnId: string, message: WireItem): void {
    const { questions: asked } = fieldsOf(message);
    if (!asked) return;
    const questions = readAsyncQuestions(asked).map(({ title, options }, index): Question => {
      const choices = (options ?? []).map((label) => ({ label }));
      return { id: String(index), text: title, choices, multiple: false, freeText: true };
    });
    const id = requestIdOf(message.id);
    const title = questions[0]?.text;
    if (title === undefined || this.#open.get(id)) return;
    const request = { id, kind: "question" as const, title, questions, options: [...OPTIONS], nonBlocking: true };
    this.#open.open(id, request, { turnId, callId: message.id });
  }

  has(request: string): boolean {
    return this.#open.get(request) !== undefined;
  }

  /** `send` writes a text as a user's message. */
  answer(threadId: string, command: CommandOf<"answer">, send: (text: string) => void): void {
    const { request, option, answers, message } = command;
    this.#open.answer(request, ({ fact, ask: { callId } }) => {
      const replies = (fact.questions ?? []).flatMap(({ id, text: question }, index) => {
        const answer = option.kind === "answer" ? answers?.[id]?.join(", ") : undefined;
        return answer ? [{ callId, index, question, answer }] : [];
      });
      if (replies.length > 0) send(textOfReplies(replies));
      else tellDenial(this.#rpc, threadId, request, SKIPPED, message);
    });
  }

  /** The host wrote a user's message, which may hold answers. */
  inputSent(input: Input): void {
    const replies = input.flatMap(({ text }) => repliesIn(text ?? "") ?? []);
    for (const callId of new Set(replies.map((reply) => reply.callId))) {
      const given = replies.filter((reply) => reply.callId === callId);
      const answers = Object.fromEntries(given.map(({ index, answer }) => [index, [answer]]));
      this.#open.end(requestIdOf(callId), "answered", { answers });
    }
  }

  skipped(request: string, message: string | undefined): void {
    this.#open.end(request, "denied", { message });
  }

  /** Codex has forgotten this turn and the later ones. Their ids begin with the time. */
  rewound(turnId: string): void {
    for (const { wireId, ask } of this.#open.all()) if (ask.turnId >= turnId) this.#open.end(wireId, "cancelled");
  }
}
