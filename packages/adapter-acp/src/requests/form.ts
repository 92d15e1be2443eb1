import type { CreateElicitationResponse } from "@agentclientprotocol/sdk/unstable";
import type { Question, RequestOption } from "@turnwise/core";
import { contentOfForm, fieldsOf, questionsOfForm } from "@turnwise/core/adapter";
import type { AcpAsk } from "../extensions/extension.ts";
import { CONSENT_OPTIONS, QUESTION_OPTIONS } from "../extensions/helpers.ts";
import type { Fields } from "../values.ts";
import type { Form } from "../wire.ts";

/** A form whose one field has just these choices is an approval (Oh My Pi). */
const APPROVAL_OPTIONS: RequestOption[] = [
  { id: "Approve", kind: "allow", label: "Approve" },
  { id: "Deny", kind: "deny", label: "Deny" },
];

function questionsOf({ requestedSchema, message }: Form): Question[] {
  const properties = fieldsOf(requestedSchema.properties);
  return questionsOfForm(requestedSchema, message).map((question) => {
    // Codex's bridge has the question as a field's title, and the header as its description.
    const { id, header, text } = question;
    return header && fieldsOf(fieldsOf(properties[id])._meta).codex
      ? { ...question, text: header, header: text }
      : question;
  });
}

/** The labels and typed text that a filled-in form stands for. */
function answersOf(questions: Question[], schema: unknown, content: Fields): Record<string, string[]> {
  const answers = questions.map(({ id, choices }) => {
    const labels = new Map(choices.map(({ label }) => [String(contentOfForm(schema, { [id]: [label] })[id]), label]));
    const values = [content[id] ?? []].flat().map(String);
    return [id, values.map((value) => labels.get(value) ?? value)];
  });
  return Object.fromEntries(answers);
}

/** An `elicitation/create`. A form with nothing to fill in asks only for consent. */
export function askForm(form: Form): AcpAsk {
  const schema = form.requestedSchema;
  const questions = questionsOf(form);
  const [title = "", ...rest] = form.message.split("\n");
  const shared = {
    title,
    detail: rest.join("\n") || undefined,
    call: form.toolCallId ? { toolCallId: form.toolCallId } : undefined,
    cancelled: { action: "cancel" } satisfies CreateElicitationResponse,
  };
  const [first, second] = questions;
  if (first && !second && first.choices.map(({ label }) => label).join() === "Approve,Deny") {
    return {
      ...shared,
      options: APPROVAL_OPTIONS,
      write: ({ optionId }) => ({
        action: "accept",
        content: contentOfForm(schema, { [first.id]: [String(optionId)] }),
      }),
      read: ({ action, content }) => ({ optionId: action === "decline" ? "Deny" : fieldsOf(content)[first.id] }),
    };
  }
  return {
    ...shared,
    ...(first ? { options: QUESTION_OPTIONS, questions } : { options: CONSENT_OPTIONS }),
    write: ({ optionId, answers = {} }): CreateElicitationResponse =>
      optionId === "decline" ? { action: "decline" } : { action: "accept", content: contentOfForm(schema, answers) },
    read: ({ action, content }) => ({ optionId: action, answers: answersOf(questions, schema, fieldsOf(content)) }),
  };
}
