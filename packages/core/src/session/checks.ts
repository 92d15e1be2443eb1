/** Checks of what the app passes. */
import type * as z from "zod";
import { describeIssues } from "../contract/wire.ts";
import { TurnwiseError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import type { Capability } from "../model/session.ts";

/** Throws `invalid_argument` naming what is wrong. */
export function checked<Value>(what: string, schema: z.ZodType<Value>, value: unknown): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new TurnwiseError("invalid_argument", `Invalid ${what}: ${describeIssues(result.error)}`);
}

/** Refuses too many entries in a list or map and `depth` levels below it, before a schema reports a fault for each. */
export function checkWidth(what: string, value: unknown, depth = 0): void {
  let left: number = LIMITS.listEntries;
  for (let level = [value], remaining = depth; remaining >= 0; remaining--) {
    level = level.flatMap((each) => {
      if (typeof each !== "object" || each === null) return [];
      const entries = Array.isArray(each) ? each : Object.values(each);
      left -= entries.length;
      if (left >= 0) return entries;
      throw new TurnwiseError("limit_exceeded", `There are over ${LIMITS.listEntries} entries in ${what}.`);
    });
  }
}

export function need(agent: string, capabilities: readonly Capability[], capability: string): void {
  if (capabilities.includes(capability as Capability)) return;
  throw new TurnwiseError("unsupported", `The ${agent} agent does not support "${capability}".`);
}
