/** Codex sends a turn's `outputSchema` as strict, and the model's provider refuses a request whose schema is not. */
import type { JsonSchema } from "@turnwise/core";
import { fieldsOf, isRecord, listOf } from "@turnwise/core/adapter";

const PLAIN_KEYWORDS = new Set([
  ...["type", "title", "description", "enum", "const", "required", "additionalProperties", "$ref"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"],
]);
/** The provider's limit on objects within objects. */
const MAX_DEPTH = 10;

/** Whether a schema can be made strict by forbidding the properties that its objects don't name. */
function fits(schema: unknown, depth: number): boolean {
  if (!isRecord(schema) || depth > MAX_DEPTH) return false;
  const { type, properties, $defs, items, anyOf, ...rest } = schema;
  const types = [type].flat();
  const names = Object.keys(fieldsOf(properties));
  const required = listOf(rest.required);
  if (!Object.keys(rest).every((keyword) => PLAIN_KEYWORDS.has(keyword))) return false;
  if (rest.$ref !== undefined) return Object.keys(schema).length === 1;
  if ((type === undefined && anyOf === undefined) || (types.includes("array") && items === undefined)) return false;
  if (types.includes("object")) {
    const allRequired = names.length === required.length && names.every((name) => required.includes(name));
    if (names.length === 0 || !allRequired || rest.additionalProperties) return false;
  }
  const inner = [...Object.values(fieldsOf(properties)), ...Object.values(fieldsOf($defs)), ...listOf(anyOf)];
  return [...inner, ...(items === undefined ? [] : [items])].every((each) => fits(each, depth + 1));
}

function closed(schema: unknown): JsonSchema {
  const copy = { ...fieldsOf(schema) };
  for (const key of ["properties", "$defs"]) {
    const table = copy[key];
    if (isRecord(table))
      copy[key] = Object.fromEntries(Object.entries(table).map(([name, each]) => [name, closed(each)]));
  }
  if (copy.properties) copy.additionalProperties = false;
  if (copy.items) copy.items = closed(copy.items);
  if (copy.anyOf) copy.anyOf = listOf(copy.anyOf).map(closed);
  return copy;
}

/** A strict schema whose every value fits this one, or `undefined` where that would change what is asked for. */
export function strictSchema({ $schema: _dialect, ...schema }: JsonSchema): JsonSchema | undefined {
  return schema.type === "object" && schema.anyOf === undefined && fits(schema, 0) ? closed(schema) : undefined;
}
