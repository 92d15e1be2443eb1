/** From what an app says about a request to what an adapter can send. */
import { TurnwiseError } from "../model/errors.ts";
import type { Answer, Request, RequestOption } from "../model/request.ts";

/** A handler's answer to a request: the kind of option to pick, a whole answer, or nothing to leave it pending. */
export type Decision = Exclude<RequestOption["kind"], "answer"> | Answer | undefined;

function invalid(message: string): never {
  throw new TurnwiseError("invalid_argument", message);
}

/** The option that an answer picks, once the answer is known to fit the request. */
export function chosenOption(request: Request, { optionId, answers }: Answer): RequestOption {
  const option = request.options.find(({ id, kind }) =>
    optionId === undefined ? answers !== undefined && kind === "answer" : id === optionId,
  );
  if (!option)
    invalid(`The answer needs one of these as its optionId: ${request.options.map(({ id }) => id).join(", ")}.`);
  if (option.kind === "answer") checkAnswers(request, new Map(Object.entries(answers ?? {})));
  return option;
}

function checkAnswers({ questions = [] }: Request, answers: Map<string, string[]>): void {
  for (const id of answers.keys()) {
    if (!questions.some((question) => question.id === id)) invalid(`The request has no question "${id}".`);
  }
  for (const { id, choices, multiple, freeText, optional } of questions) {
    const given = answers.get(id) ?? [];
    const stray = given.find((text) => !choices.some(({ label }) => label === text));
    if (given.length === 0 && !optional) invalid(`Question "${id}" has no answer.`);
    if (given.length > 1 && !multiple) invalid(`Question "${id}" takes one answer.`);
    if (stray !== undefined && !freeText) invalid(`"${stray}" is not a choice of question "${id}".`);
  }
}

/** Where an agent offers no lasting option, the one for this time will do. The reverse would grant too much. */
const FALLBACK: Partial<Record<RequestOption["kind"], RequestOption["kind"]>> = {
  allowAlways: "allow",
  denyAlways: "deny",
};

export function answerOf(request: Request, decision: NonNullable<Decision>): Answer {
  if (typeof decision !== "string") return decision;
  const ofKind = (kind: string | undefined): RequestOption | undefined =>
    request.options.find((option) => option.kind === kind);
  const option = ofKind(decision) ?? ofKind(FALLBACK[decision]);
  return { optionId: option?.id ?? invalid(`The request offers no option of kind "${decision}".`) };
}
