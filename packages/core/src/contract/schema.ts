import { Validator } from "@cfworker/json-schema";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { fieldsOf, isRecord, type JsonSchema, opaqueSchema } from "../model/json.ts";

const SHOWN_FAULTS = 10;

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** What turnwise uses of a Standard Schema, such as Zod's or ArkType's. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: { readonly input: (options: { readonly target: "draft-2020-12" }) => JsonSchema };
    readonly types?: { readonly output: Output } | undefined;
  };
}

/** A Standard Schema that can give JSON Schema, or JSON Schema itself. */
export type Schema = StandardSchema | JsonSchema;

/** The type of what a schema accepts. JSON Schema tells none, and gives `Otherwise`. */
export type OutputOf<Given, Otherwise = unknown> = Given extends StandardSchema<infer Output> ? Output : Otherwise;

/** A checked value, or what is wrong with it in words for a model. */
export type SchemaResult = { value: unknown } | { faults: string };

/** A schema of either kind, ready for use. */
export interface CompiledSchema {
  readonly json: JsonSchema;
  /** Never throws. It gives a promise only if the schema does. */
  check(value: unknown): SchemaResult | Promise<SchemaResult>;
}

function describe(issues: readonly Issue[]): SchemaResult {
  const lines = issues.slice(0, SHOWN_FAULTS).map(({ path = [], message }) => {
    const place = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  return { faults: lines.join("\n") };
}

function fromStandard({ "~standard": standard }: StandardSchema): CompiledSchema {
  if (!standard.jsonSchema) throw new Error("it gives no JSON Schema. Pass one that does, or JSON Schema itself");
  const { $schema: _, ...json } = standard.jsonSchema.input({ target: "draft-2020-12" });
  const read = (result: Validation<unknown>): SchemaResult =>
    result.issues ? describe(result.issues) : { value: result.value };
  return {
    json,
    check(value) {
      const result = standard.validate(value);
      return result instanceof Promise ? result.then(read) : read(result);
    },
  };
}

function fromJson(schema: JsonSchema): CompiledSchema {
  if (!opaqueSchema.safeParse(schema).success) throw new Error("it is not JSON, or is nested too deeply");
  const draft = String(schema.$schema).includes("draft-04") ? "4" : "2020-12";
  const validator = new Validator(structuredClone(schema), draft, false);
  return {
    json: structuredClone(schema),
    check(value) {
      const { valid, errors } = validator.validate(value);
      if (valid) return { value };
      const own = errors.filter(({ keyword }) => !["properties", "items", "prefixItems", "$ref"].includes(keyword));
      return describe(
        own.map(({ instanceLocation, error }) => ({ path: instanceLocation.split("/").slice(1), message: error })),
      );
    },
  };
}

/** Readies a schema. Throws `invalid_argument` for what is none, or can't be given as JSON Schema. */
export function compileSchema(schema: Schema, what = "schema"): CompiledSchema {
  let compiled: CompiledSchema;
  try {
    const isStandard = typeof fieldsOf(schema?.["~standard"]).validate === "function";
    if (!isStandard && !isRecord(schema)) throw new Error("expected a Standard Schema or JSON Schema");
    compiled = isStandard ? fromStandard(schema as StandardSchema) : fromJson(schema as JsonSchema);
  } catch (cause) {
    throw new TurnwiseError("invalid_argument", `Invalid ${what}: ${messageOf(cause)}`, { cause });
  }
  const threw = (error: unknown): SchemaResult => ({ faults: messageOf(error) });
  return {
    json: compiled.json,
    check(value) {
      try {
        const result = compiled.check(value);
        return result instanceof Promise ? result.catch(threw) : result;
      } catch (error) {
        return threw(error);
      }
    },
  };
}
