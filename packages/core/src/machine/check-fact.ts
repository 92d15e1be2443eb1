import { type Fact, factSchemas } from "../contract/fact.ts";
import { wire } from "../contract/wire.ts";
import { messageOf } from "../model/errors.ts";

const readers = new Map(Object.entries(factSchemas).map(([type, schema]) => [type, wire(schema)]));

/** What is wrong with a fact, if anything. An adapter may be anyone's, and written in plain JavaScript. */
export function faultOf(fact: Fact): string | undefined {
  const read = readers.get(fact?.type);
  if (!read) return `unknown fact type ${String(fact?.type)}`;
  try {
    read(fact);
    return undefined;
  } catch (error) {
    return `${fact.type}: ${messageOf(error)}`;
  }
}
