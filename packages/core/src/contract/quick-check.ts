import * as z from "zod";

type Schema = z.core.$ZodType;
type Check = (value: unknown) => boolean;

/** Writes a schema as one JavaScript expression. Its text holds no value of the schema's but as a JSON string. */
class CheckWriter {
  /** The functions that the expression calls, as `calls[0](value)`. */
  readonly calls: Check[] = [];

  expression(schema: Schema, value: string): string {
    const isRefined = schema instanceof z.core.$ZodCheck || Boolean(schema._zod.def.checks?.length);
    return (isRefined ? undefined : this.#plain(schema, value)) ?? this.#call(byZod(schema), value);
  }

  #plain(schema: Schema, value: string): string | undefined {
    if (schema instanceof z.ZodString) return `typeof ${value} === "string"`;
    if (schema instanceof z.ZodBoolean) return `typeof ${value} === "boolean"`;
    if (schema instanceof z.ZodNumber) return `Number.isFinite(${value})`;
    if (schema instanceof z.ZodUnknown) return "true";
    if (schema instanceof z.ZodOptional)
      return `(${value} === undefined || ${this.expression(schema.unwrap(), value)})`;
    if (schema instanceof z.ZodNullable) return `(${value} === null || ${this.expression(schema.unwrap(), value)})`;
    if (schema instanceof z.ZodLiteral || schema instanceof z.ZodEnum) return oneOf([...schema._zod.values], value);
    if (schema instanceof z.ZodObject) return this.#object(schema, value);
    if (schema instanceof z.ZodArray) return this.#call(everyElement(generate(schema.element)), value);
    if (schema instanceof z.ZodUnion && schema.def.inclusive !== false) {
      return `(${schema.options.map((option) => this.expression(option, value)).join(" || ") || "false"})`;
    }
    return undefined;
  }

  #object({ def: { shape, catchall } }: z.ZodObject, value: string): string | undefined {
    if (catchall && !(catchall instanceof z.ZodUnknown && !catchall.def.checks?.length)) return undefined;
    const fields = Object.entries<Schema>(shape).map(([name, field]) => {
      const key = JSON.stringify(name);
      const fits = this.expression(field, `${value}[${key}]`);
      return field instanceof z.ZodOptional ? fits : `${value}[${key}] !== undefined && ${fits}`;
    });
    return `(${[`typeof ${value} === "object" && ${value} !== null && !Array.isArray(${value})`, ...fields].join(" && ")})`;
  }

  #call(check: Check, value: string): string {
    return `calls[${this.calls.push(check) - 1}](${value})`;
  }
}

function oneOf(allowed: unknown[], value: string): string | undefined {
  if (allowed.length === 0 || allowed.some((each) => typeof each !== "string")) return undefined;
  return `(${allowed.map((each) => `${value} === ${JSON.stringify(each)}`).join(" || ")})`;
}

function everyElement(check: Check): Check {
  return (list) => Array.isArray(list) && list.findIndex((each) => !check(each)) < 0;
}

function byZod(schema: Schema): Check {
  let compiled: Schema | undefined;
  return (value) => {
    compiled ??= z.compile(schema);
    return z.validate(compiled, value);
  };
}

function generate(schema: Schema): Check {
  const writer = new CheckWriter();
  return new Function("calls", `return (value) => ${writer.expression(schema, "value")}`)(writer.calls);
}

/**
 * A test that passes only what the schema accepts. It may fail a value that the schema accepts too, so ask the schema
 * about those. Zod's own compiler makes a closure for each optional field of each value, which costs a tenth of the time
 * from frame to state, so it gets only the parts that are not plain JSON types.
 */
export function quickCheck(schema: Schema): Check {
  try {
    return z.config().jitless ? byZod(schema) : generate(schema);
  } catch {
    // The page forbids generated code, or the schema contains itself.
    return byZod(schema);
  }
}
