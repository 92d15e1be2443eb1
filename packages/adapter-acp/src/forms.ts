/** An elicitation form as questions, and their answers as the form's values. */
import { type Question, TurnwiseError } from "@turnwise/core";
import { type Fields, fieldsOf, listOf, stringOf } from "./values.ts";
import type { Form } from "./wire.ts";

type Value = string | number | boolean | string[];

/** One question, and how its answer is written. */
export interface Field {
  question: Question;
  type: unknown;
  /** The wire's value for each choice's label. */
  values: Map<string, string | boolean>;
  /** The property that takes an answer which is none of the choices. */
  otherKey?: string;
}

const OTHER_SUFFIXES = ["_custom", "__other", "_other"];

function choicesOf(property: Fields): { label: string; value: string | boolean; description?: string }[] {
  if (property.type === "boolean") {
    return [
      { label: "Yes", value: true },
      { label: "No", value: false },
    ];
  }
  const { oneOf, anyOf, enum: plain } = property.type === "array" ? fieldsOf(property.items) : property;
  return listOf(oneOf ?? anyOf ?? plain).flatMap((each) => {
    const option = fieldsOf(each);
    const value = stringOf(each) ?? stringOf(option.const);
    return value === undefined
      ? []
      : [{ label: stringOf(option.title) ?? value, value, description: stringOf(option.description) }];
  });
}

export function fieldsOfForm({ message, requestedSchema }: Form): Field[] {
  const properties = new Map(Object.entries(fieldsOf(requestedSchema.properties)));
  const required = new Set(requestedSchema.required ?? []);
  // Agents offer "Other" as a second, optional text field that is named after the first.
  const others = new Map<string, string>();
  for (const [key, property] of properties) {
    const otherKey = OTHER_SUFFIXES.map((suffix) => key + suffix).find(
      (name) => properties.has(name) && !required.has(name),
    );
    if (otherKey && choicesOf(fieldsOf(property)).length > 0 && properties.delete(otherKey)) others.set(key, otherKey);
  }
  return Array.from(properties, ([id, value]) => {
    const property = fieldsOf(value);
    const choices = choicesOf(property);
    const title = stringOf(property.title);
    const otherKey = others.get(id);
    const text = stringOf(property.description) ?? (properties.size === 1 ? message : (title ?? id));
    const question = {
      id,
      text,
      ...(title && title !== text && { header: title }),
      choices: choices.map(({ label, description }) => ({ label, ...(description && { description }) })),
      multiple: property.type === "array",
      freeText: choices.length === 0 || otherKey !== undefined,
      ...(!required.has(id) && { optional: true }),
    };
    return {
      question,
      type: property.type,
      values: new Map(choices.map(({ label, value }) => [label, value])),
      otherKey,
    };
  });
}

function numberFrom(text: string, { question, type }: Field): number {
  const value = text.trim() === "" ? Number.NaN : Number(text);
  if (type === "integer" ? Number.isInteger(value) : Number.isFinite(value)) return value;
  throw new TurnwiseError(
    "invalid_argument",
    `The answer to "${question.id}" must be ${type === "integer" ? "an integer" : "a number"}.`,
  );
}

export function valuesOfAnswers(fields: Field[], answers: Record<string, string[]>): Record<string, Value> {
  const content: [string, Value][] = [];
  for (const field of fields) {
    const { question, type, values, otherKey } = field;
    const given = Object.hasOwn(answers, question.id) ? (answers[question.id] ?? []) : [];
    const typed = otherKey === undefined ? [] : given.filter((label) => !values.has(label));
    if (otherKey !== undefined && typed.length > 0) content.push([otherKey, typed.join(", ")]);
    const chosen = given.filter((label) => !typed.includes(label)).map((label) => values.get(label) ?? label);
    const [first] = chosen;
    if (first === undefined) continue;
    if (type === "array") content.push([question.id, chosen.map(String)]);
    else
      content.push([question.id, type === "number" || type === "integer" ? numberFrom(String(first), field) : first]);
  }
  return Object.fromEntries(content);
}
