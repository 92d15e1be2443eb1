import { type Fact, type FactOf, factSchemas } from "../contract/fact.ts";
import { wire } from "../contract/wire.ts";
import { messageOf } from "../model/errors.ts";

const readers = new Map(Object.entries(factSchemas).map(([type, schema]) => [type, wire(schema)]));
/** A reader for each kind sees few shapes of object, and so is quicker than the union's. */
const itemReaders = new Map<string, (value: unknown) => unknown>(
  factSchemas.item.options.flatMap((option) =>
    [...option.shape.kind._zod.values].map((kind) => [String(kind), wire(option)]),
  ),
);

const isIdOrAbsent = (id: unknown): boolean => id === undefined || typeof id === "string";

/** Most facts are deltas, so those are checked without the schema. Any that this doesn't pass goes to the schema. */
function isPlainDelta({ id, kind, delta, thread, turn, after }: FactOf<"text">): boolean {
  const isText = typeof id === "string" && typeof delta === "string" && (kind === "assistant" || kind === "reasoning");
  return isText && after === undefined && isIdOrAbsent(thread) && isIdOrAbsent(turn);
}

/** What is wrong with a fact, if anything. An adapter may be anyone's, and written in plain JavaScript. */
export function faultOf(fact: Fact): string | undefined {
  if (fact?.type === "text" && isPlainDelta(fact)) return undefined;
  const read = (fact?.type === "item" && itemReaders.get(fact.kind)) || readers.get(fact?.type);
  if (!read) return `unknown fact type ${String(fact?.type)}`;
  try {
    read(fact);
    return undefined;
  } catch (error) {
    return `${fact.type}: ${messageOf(error)}`;
  }
}
