/** The forms that an MCP server asks a person to fill in, as questions. */
import { type Question, TurnwiseError } from "@turnwise/core";
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";

const text = z.string();
const titled = z.array(z.object({ const: text, title: text.nullish() })).nullish();
const values = z.array(text).nullish();
const fieldSchema = z.object({
  type: z.enum(["string", "number", "integer", "boolean", "array"]),
  title: text.nullish(),
  description: text.nullish(),
  enum: values,
  enumNames: values,
  oneOf: titled,
  items: z.object({ enum: values, anyOf: titled }).nullish(),
});
type Field = z.infer<typeof fieldSchema>;
const readForm = wire(z.object({ properties: z.record(text, fieldSchema).nullish(), required: values }));

/** The values that a field allows, by label. */
function choicesOf(field: Field): Map<string, string | boolean> {
  const choices = new Map<string, string | boolean>();
  if (field.type === "boolean") return choices.set("Yes", true).set("No", false);
  for (const each of field.oneOf ?? field.items?.anyOf ?? []) choices.set(each.title ?? each.const, each.const);
  for (const [index, value] of (field.enum ?? field.items?.enum ?? []).entries()) {
    choices.set(field.enumNames?.[index] ?? value, value);
  }
  return choices;
}

export function questionsOf(schema: unknown): Question[] {
  const { properties, required } = readForm(schema);
  const needed = new Set(required);
  return Object.entries(properties ?? {}).map(([id, field]) => {
    const choices = [...choicesOf(field).keys()].map((label) => ({ label }));
    return {
      id,
      text: field.description ?? field.title ?? id,
      header: field.title ?? undefined,
      choices,
      multiple: field.type === "array",
      freeText: choices.length === 0,
      optional: !needed.has(id),
    };
  });
}

function valueFor(id: string, field: Field, answer: string): string | number | boolean {
  if (field.type !== "number" && field.type !== "integer") return choicesOf(field).get(answer) ?? answer;
  const value = answer.trim() === "" ? Number.NaN : Number(answer);
  if (field.type === "integer" ? Number.isInteger(value) : Number.isFinite(value)) return value;
  const expected = field.type === "integer" ? "an integer" : "a number";
  throw new TurnwiseError(
    "invalid_argument",
    `the answer to "${id}" must be ${expected}, not ${JSON.stringify(answer)}`,
  );
}

/** The filled-in form, with each answer in its field's type. */
export function contentOfForm(schema: unknown, answers: Record<string, string[]>): Record<string, unknown> {
  const given = new Map(Object.entries(answers));
  const entries = Object.entries(readForm(schema).properties ?? {}).flatMap(([id, field]) => {
    const picked = given.get(id)?.map((answer) => valueFor(id, field, answer)) ?? [];
    return picked.length === 0 ? [] : [[id, field.type === "array" ? picked : picked[0]] as const];
  });
  return Object.fromEntries(entries);
}
