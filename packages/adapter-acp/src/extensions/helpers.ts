/** What several extensions need. */
import type { Question, RequestOption } from "@turnwise/core";
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import type { AcpCall, AcpClient } from "./extension.ts";

export const QUESTION_OPTIONS: RequestOption[] = [
  { id: "accept", kind: "answer", label: "Answer" },
  { id: "decline", kind: "deny", label: "Decline" },
];

export const CONSENT_OPTIONS: RequestOption[] = [
  { id: "accept", kind: "allow", label: "Accept" },
  { id: "decline", kind: "deny", label: "Decline" },
];

/** The name in an agent's answer to `initialize`. */
export function agentName({ agentInfo, info }: Fields): string {
  return stringOf(fieldsOf(agentInfo ?? info).name) ?? "";
}

/** Questions as the input of a model's question tool has them. One with no id is known by its place. */
export function questionsOfInput(questions: unknown, freeText: boolean): Question[] {
  return listOf(questions).map((each, index) => {
    const { id, question, prompt, header, options, multiSelect, allowMultiple } = fieldsOf(each);
    const choices = listOf(options).map((option) => {
      const { label, description } = fieldsOf(option);
      return { label: stringOf(label ?? option) ?? "", ...(typeof description === "string" && { description }) };
    });
    return {
      id: stringOf(id) ?? String(index),
      text: stringOf(question ?? prompt) ?? "",
      ...(typeof header === "string" && { header }),
      choices,
      multiple: (multiSelect ?? allowMultiple) === true,
      freeText,
    };
  });
}

export function textBlock(text: string): Fields {
  return { type: "content", content: { type: "text", text } };
}

export function chunkText({ content }: Fields): string {
  return stringOf(fieldsOf(content).text) ?? "";
}

/** The call that a request's parameters name. */
export function callOf({ toolCallId }: Fields): AcpCall | undefined {
  return typeof toolCallId === "string" ? { toolCallId } : undefined;
}

/** An unmarked update as a subagent's, where one runs alone and its parent waits for it. */
export function ofOnlyChild(client: AcpClient, update: Fields): Fields | undefined {
  const [child, other] = client.subagents();
  if (!child || other || child.background) return undefined;
  return { ...update, _meta: { parentToolCallId: child.toolCallId } };
}
