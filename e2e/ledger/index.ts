/** A ledger holds an adapter to its agent's published types: each value is mapped, or ignored for a stated reason. */
import { expect } from "vitest";
import { MADE_UP } from "./mapped.ts";

export { declaredValues } from "./declarations.ts";
export { schemaValues } from "./json-schema.ts";
export { decodedBy, factsFor, namedIn } from "./mapped.ts";
export { installedFile } from "./published.ts";

export interface Ledger {
  /** What the agent publishes, from `declaredValues` or `schemaValues`. */
  values: string[];
  /** Asks the adapter, as `decodedBy` and `namedIn` do. */
  mapped(value: string): boolean;
  /** The reason, by value. A key that ends in `*` covers every unmapped value that begins so. */
  ignored?: Record<string, string>;
}

/** Everything that is wrong with a ledger, a line each. */
export function faultsOfLedger({ values, mapped, ignored = {} }: Ledger): string[] {
  const covers = (key: string, value: string): boolean =>
    key.endsWith("*") ? value.startsWith(key.slice(0, -1)) : key === value;
  const unmapped = values.filter((value) => !mapped(value));
  const faults = unmapped
    .filter((value) => !Object.keys(ignored).some((key) => covers(key, value)))
    .map((value) => `${value}: neither mapped nor ignored`);
  for (const [key, reason] of Object.entries(ignored)) {
    if (reason.trim() === "") faults.push(`${key}: ignored with no reason`);
    if (!values.some((value) => covers(key, value))) faults.push(`${key}: ignored, but the agent doesn't publish it`);
    else if (!unmapped.some((value) => covers(key, value))) faults.push(`${key}: ignored, but the adapter maps it`);
  }
  if (mapped(MADE_UP)) faults.push("`mapped` accepts a made-up value, so it shows nothing");
  return faults;
}

/** Fails the test on any fault of the ledger, with each on a line of the message. */
export function checkLedger(ledger: Ledger): void {
  const faults = faultsOfLedger(ledger);
  expect(faults.length, `The ledger is out of date:\n${faults.join("\n")}\n`).toBe(0);
}
