/** MCP's elicitation forms, which agents pass on: a flat JSON Schema as questions, and their answers as its values. */
import { TurnwiseError } from "../model/errors.ts";
import { fieldsOf, listOf, stringOf } from "../model/json.ts";
import type { Question } from "../model/request.ts";

type Value = string | number | boolean | string[];

interface Choice {
  label: string;
  value: string | boolean;
  description?: string;
}

interface Field {
  id: string;
  property: Record<string, unknown>;
  choices: Choice[];
  required: boolean;
  /** The property that takes an answer which is none of the choices. */
  otherId: string | undefined;
}

/** Agents offer "Other" as a second, optional text field that is named after the first. */
const OTHER_SUFFIXES = ["_custom", "__other", "_other"];
const YES_OR_NO: Choice[] = [
  { label: "Yes", value: true },
  { label: "No", value: false },
];

function choicesOf(property: Record<string, unknown>): Choice[] {
  if (property.type === "boolean") return YES_OR_NO;
  const list = property.type === "array" ? fieldsOf(property.items) : property;
  return listOf(list.oneOf ?? list.anyOf ?? list.enum).flatMap((each, i) => {
    const { const: constant, title = listOf(list.enumNames)[i], description } = fieldsOf(each);
    const value = stringOf(each) ?? stringOf(constant);
    return value === undefined ? [] : { label: stringOf(title) ?? value, value, description: stringOf(description) };
  });
}

function formFields(schema: unknown): Field[] {
  const properties = new Map(Object.entries(fieldsOf(fieldsOf(schema).properties)));
  const required = new Set(listOf(fieldsOf(schema).required));
  const fields = Array.from(properties, ([id, value]) => {
    const property = fieldsOf(value);
    const choices = choicesOf(property);
    const others = choices.length > 0 ? OTHER_SUFFIXES.map((suffix) => id + suffix) : [];
    const otherId = others.find((name) => properties.has(name) && !required.has(name));
    return { id, property, choices, required: required.has(id), otherId };
  });
  const others = new Set(fields.map(({ otherId }) => otherId));
  return fields.filter(({ id }) => !others.has(id));
}

/** The questions of an elicitation's `requestedSchema`. Its `message` is the text of a lone field that has none. */
export function questionsOfForm(schema: unknown, message?: string): Question[] {
  const fields = formFields(schema);
  return fields.map(({ id, property, choices, required, otherId }) => {
    const title = stringOf(property.title);
    const text = stringOf(property.description) ?? (fields.length === 1 ? message : undefined) ?? title ?? id;
    return {
      id,
      text,
      ...(title && title !== text && { header: title }),
      choices: choices.map(({ label, description }) => ({ label, ...(description && { description }) })),
      multiple: property.type === "array",
      freeText: choices.length === 0 || otherId !== undefined,
      ...(!required && { optional: true }),
    };
  });
}

function typed({ id, property: { type } }: Field, value: string | boolean): Value {
  if (type !== "number" && type !== "integer") return value;
  const number = String(value).trim() === "" ? Number.NaN : Number(value);
  if (type === "integer" ? Number.isInteger(number) : Number.isFinite(number)) return number;
  const expected = type === "integer" ? "an integer" : "a number";
  throw new TurnwiseError("invalid_argument", `The answer to "${id}" must be ${expected}.`);
}

/** The filled-in form, with each answer in its field's type. Throws `invalid_argument` for a number that is none. */
export function contentOfForm(schema: unknown, answers: Record<string, string[]>): Record<string, Value> {
  const given = new Map(Object.entries(answers));
  const content = new Map<string, Value>();
  for (const field of formFields(schema)) {
    const { id, otherId } = field;
    const values = new Map(field.choices.map(({ label, value }) => [label, value]));
    const labels = given.get(id) ?? [];
    const others = otherId === undefined ? [] : labels.filter((label) => !values.has(label));
    const chosen = labels.filter((label) => !others.includes(label)).map((label) => values.get(label) ?? label);
    if (otherId !== undefined && others.length > 0) content.set(otherId, others.join(", "));
    if (chosen[0] === undefined) continue;
    content.set(id, field.property.type === "array" ? chosen.map(String) : typed(field, chosen[0]));
  }
  return Object.fromEntries(content);
}
