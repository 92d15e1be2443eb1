import * as z from "zod";
import { LIMITS } from "./limits.ts";

/** A JSON Schema, as an object. */
export type JsonSchema = Record<string, unknown>;

/** Whether `value` is a plain JSON object. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const NO_FIELDS = Object.freeze({});

/** The fields of an unchecked value, which has none unless it is an object. */
export function fieldsOf(value: unknown): Readonly<Record<string, unknown>> {
  return isRecord(value) ? value : NO_FIELDS;
}

/** The elements of an unchecked value, which has none unless it is an array. */
export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** An unchecked value, if it is a string. */
export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** An unchecked value, if it is a finite number. */
export function numberOf(value: unknown): number | undefined {
  return Number.isFinite(value) ? (value as number) : undefined;
}

/** An unchecked value, if it is a safe integer. */
export function integerOf(value: unknown): number | undefined {
  return Number.isSafeInteger(value) ? (value as number) : undefined;
}

/** The value of a text, or `undefined` if it is no JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function fits(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "bigint" && typeof value !== "function";
  return depth > 0 && Object.values(value).every((child) => fits(child, depth - 1));
}

/** A value that passes through turnwise unread. The depth limit keeps every event safe to serialize. */
export const opaqueSchema = z
  .unknown()
  .refine((value) => fits(value, LIMITS.jsonDepth), `not JSON, or nested deeper than ${LIMITS.jsonDepth} levels`);

/** What only one provider reports, under names of its adapter's choosing. */
export const extrasSchema = z.record(z.string(), opaqueSchema);

/** Deep equality of two JSON values. A field that is `undefined` counts as absent. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((each, i) => sameJson(each, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!sameJson(a[key], b[key])) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}
