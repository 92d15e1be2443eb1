import { sameJson } from "../model/json.ts";

/** The given fields of `next` that differ from `current`, if there are any. */
export function changes<Patch extends object>(
  current: object | undefined,
  next: object,
  keys: ReadonlySet<string>,
): Patch | undefined {
  let patch: Record<string, unknown> | undefined;
  for (const key in next) {
    const value = (next as Record<string, unknown>)[key];
    if (value === undefined || !keys.has(key)) continue;
    if (current && sameJson(value, (current as Record<string, unknown>)[key])) continue;
    patch ??= {};
    // An adapter may go on changing a list that it keeps, such as a plan's steps.
    patch[key] = Array.isArray(value) && key !== "input" ? value.map(copy) : value;
  }
  return patch as Patch | undefined;
}

function copy(value: unknown): unknown {
  return typeof value === "object" ? { ...value } : value;
}
