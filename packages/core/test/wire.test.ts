import { expect, test } from "vitest";
import * as z from "zod";
import { factSchemas } from "../src/contract/fact.ts";
import { quickCheck } from "../src/contract/quick-check.ts";
import { wire } from "../src/contract/wire.ts";
import { faultOf } from "../src/machine/check-fact.ts";

const usage = { inputTokens: 1, outputTokens: 2 };
const VALUES = [
  ...[undefined, null, true, 0, -1, 1.5, Number.NaN, Number.POSITIVE_INFINITY, 1n, () => {}],
  ...["", "a", "failed", "a@example.com", [], ["a"], [1], Array(1), [{ path: "a" }], [{ path: 1 }]],
  ...[{}, { a: "a" }, { a: 1 }, { a: "a", b: 1 }, { a: undefined }, usage, { ...usage, costUsd: "1" }, { m: usage }],
];

const tree = z.object({
  get a() {
    return tree.optional();
  },
});
const FIELDS = {
  string: z.string(),
  long: z.string().min(1),
  email: z.email(),
  number: z.number(),
  int: z.int(),
  boolean: z.boolean(),
  unknown: z.unknown(),
  refined: z.unknown().refine((value) => value !== 0),
  nullish: z.string().nullish(),
  exactOptional: z.string().exactOptional(),
  refinedOptional: z.optional(z.string()).refine((value) => value !== "a"),
  defaulted: z.string().default("a"),
  literal: z.literal(["a", '");throw 1;("']),
  numberLiteral: z.literal(0),
  enum: z.enum(["failed"]),
  list: z.array(z.string()),
  union: z.union([z.string(), z.array(z.string())]),
  exclusive: z.xor([z.string(), z.literal("a")]),
  strict: z.strictObject({ a: z.string() }),
  loose: z.looseObject({ a: z.string() }),
  catchall: z.object({}).catchall(z.string()),
  record: z.record(z.string(), z.number()),
  tree,
};

function reads(read, value) {
  try {
    return read(value) === value;
  } catch {
    return false;
  }
}

test.each(Object.entries(FIELDS))("a reader accepts what its schema does: %s", (_, field) => {
  const schema = z.object({ 'a "key"\n': field });
  const read = wire(schema);
  for (const value of [...VALUES, ...VALUES.map((each) => ({ 'a "key"\n': each }))]) {
    expect([value, reads(read, value)]).toEqual([value, schema.safeParse(value).success]);
  }
});

test("a fact is refused exactly if its schema refuses it, whatever is put in any field", () => {
  const items = factSchemas.item.options.map((schema) => [
    schema,
    { type: "item", kind: [...schema.shape.kind._zod.values][0] },
  ]);
  const others = ["text", "usage", "turn", "item.end", "output", "exit"].map((type) => [factSchemas[type], { type }]);
  const required = {
    id: "a",
    kind: "assistant",
    delta: "a",
    usage,
    status: "failed",
    mode: "view",
    text: "a",
    code: 0,
    source: "text",
  };
  for (const [schema, own] of [...items, ...others]) {
    const valid = { ...required, code: own.type === "exit" ? 0 : "a", ...own };
    expect(quickCheck(schema)(valid)).toBe(true);
    for (const name of Object.keys(schema.shape)) {
      for (const value of VALUES) {
        const fact = { ...valid, [name]: value };
        expect([fact, faultOf(fact) === undefined]).toEqual([fact, schema.safeParse(fact).success]);
      }
    }
  }
});
