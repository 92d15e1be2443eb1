import { readFileSync } from "node:fs";
import { type Selection, stepsOf } from "./selection.ts";

interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  oneOf?: Schema[];
  anyOf?: Schema[];
  allOf?: Schema[];
  properties?: Record<string, Schema>;
  items?: Schema;
  const?: unknown;
  enum?: unknown[];
}

/** One member of a union, as all the schemas that it must satisfy. */
type Member = Schema[];

/** The string constants of the definition `name` in a JSON Schema file. It throws if there is none. */
export function schemaValues(file: string, name: string, { path = "", where = {} }: Selection = {}): string[] {
  const root: Schema = JSON.parse(readFileSync(file, "utf8"));

  function definition(reference: string): Schema {
    const found = (root.$defs ?? root.definitions)?.[reference.replace(/^#\/(\$defs|definitions)\//, "")];
    if (!found) throw new Error(`${file} defines no ${reference}.`);
    return found;
  }

  function membersOf(schema: Schema): Member[] {
    const required = [...(schema.allOf ?? []), ...(schema.$ref ? [definition(schema.$ref)] : [])].map(membersOf);
    const choices = [schema.oneOf, schema.anyOf].flatMap((each) => (each ? [each.flatMap(membersOf)] : []));
    return [...required, ...choices].reduce(
      (members, more) => members.flatMap((member) => more.map((each) => [...member, ...each])),
      [[schema]],
    );
  }

  function literals(members: Member[], at: string): string[] {
    let schemas = members.flat();
    for (const step of stepsOf(at)) {
      const next = schemas.flatMap((schema) => (step === "[]" ? schema.items : schema.properties?.[step]) ?? []);
      schemas = next.flatMap(membersOf).flat();
    }
    return schemas.flatMap((schema) => schema.enum ?? [schema.const]).filter((value) => typeof value === "string");
  }

  const selected = membersOf(definition(name)).filter((member) =>
    Object.entries(where).every(([at, value]) => literals([member], at).includes(value)),
  );
  const values = [...new Set(literals(selected, path))].sort();
  if (values.length === 0) throw new Error(`${name} in ${file} has no string constant at "${path}".`);
  return values;
}
