/** Requests as interrupts, and resume entries as answers. */
import type { Interrupt, ResumeEntry } from "@ag-ui/core";
import { type Answer, type Question, type Request, type SessionState, TurnwiseError } from "@turnwise/core";
import * as z from "zod";
import { isCall } from "./messages.ts";

const payloadSchema = z.object({
  approved: z.boolean().optional(),
  optionId: z.string().optional(),
  editedArgs: z.unknown().optional(),
  message: z.string().optional(),
  answers: z.record(z.string(), z.array(z.string())).optional(),
});

function questionSchema({ text, choices, multiple, freeText, optional }: Question): object {
  const labels = choices.map(({ label }) => label);
  const items = { type: "string", [freeText ? "examples" : "enum"]: labels };
  return { type: "array", title: text, items, minItems: optional ? 0 : 1, ...(!multiple && { maxItems: 1 }) };
}

function responseSchemaOf({ kind, questions = [], options }: Request, editable: boolean): object {
  if (kind === "question") {
    const properties = Object.fromEntries(questions.map((question) => [question.id, questionSchema(question)]));
    const required = questions.flatMap(({ id, optional }) => (optional ? [] : [id]));
    return { type: "object", properties: { answers: { type: "object", properties, required } }, required: ["answers"] };
  }
  const properties = {
    approved: { type: "boolean" },
    optionId: { type: "string", oneOf: options.map(({ id, label }) => ({ const: id, title: label })) },
    message: { type: "string" },
    ...(editable && { editedArgs: { type: "object" } }),
  };
  return { type: "object", properties, required: ["approved"] };
}

export function interruptOf(state: SessionState, request: Request): Interrupt {
  const { id, kind, title, itemId, input } = request;
  const hasCall = itemId !== undefined && isCall(state.item(itemId));
  const editable = input !== undefined && state.info.capabilities.includes("updatedInput");
  return {
    id,
    reason: kind === "question" ? "input_required" : hasCall ? "tool_call" : "confirmation",
    message: title,
    ...(hasCall && { toolCallId: itemId }),
    responseSchema: responseSchemaOf(request, editable),
    metadata: { turnwise: { request } },
  };
}

function invalid({ id }: Request, why: string): never {
  throw new TurnwiseError("invalid_argument", `The answer to interrupt "${id}" is not valid: ${why}`);
}

export function answerOf(request: Request, { status, payload }: ResumeEntry): Answer {
  const given = status === "cancelled" ? false : payload;
  const parsed = payloadSchema.safeParse(typeof given === "boolean" ? { approved: given } : given);
  if (!parsed.success) invalid(request, z.prettifyError(parsed.error));
  const { approved, optionId, editedArgs: updatedInput, message, answers } = parsed.data;
  if (answers && approved !== false) return { optionId, answers };
  if (approved === undefined) invalid(request, `it has no ${request.kind === "question" ? "answers" : "approved"}.`);
  const verdict = approved ? "allow" : "deny";
  // An option that contradicts `approved` must not win.
  const option = request.options.find(({ id, kind }) =>
    optionId === undefined ? kind === verdict : id === optionId && kind.startsWith(verdict),
  );
  if (!option) invalid(request, `the request has no such option to ${verdict} it.`);
  return { optionId: option.id, updatedInput, message };
}
