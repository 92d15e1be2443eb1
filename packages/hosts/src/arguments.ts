import { TurnwiseError } from "@turnwise/core";

export function checkStrings(name: string, value: unknown): void {
  if (Array.isArray(value) && value.every((each) => typeof each === "string" && !each.includes("\0"))) return;
  throw new TurnwiseError("invalid_argument", `${name} must be a list of strings with no NUL character.`);
}

/** For a value that goes on a command line, where it must not be taken for an option. */
export function checkName(name: string, value: unknown): void {
  if (typeof value === "string" && /^[^-\0][^\0]*$/.test(value)) return;
  throw new TurnwiseError("invalid_argument", `${name} must be a name that is not empty and does not begin with "-".`);
}

export function checkWhole(name: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw new TurnwiseError("invalid_argument", `${name} must be a whole number from ${least} to ${most}, not ${value}.`);
}
