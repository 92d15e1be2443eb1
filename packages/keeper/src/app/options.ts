/** Which of a session's options stay in the app, which go to the keeper, and which can do neither. */
import { TurnwiseError } from "@turnwise/core";
import type { SessionOptions } from "@turnwise/core/node";
import type { AttachOptions } from "./types.ts";

const CALLBACKS = ["onApproval", "onQuestion", "onEvent", "onListenerError"] as const;
const STAY_IN_APP: string[] = [...CALLBACKS, "tools", "signal", "pageSize"];
const SETUP_ONLY = ["policy", "host", "store"];
const MAX_PAGE_SIZE = 1000;

export function invalid(message: string): TurnwiseError {
  return new TurnwiseError("invalid_argument", message);
}

function cantCross(name: string): TurnwiseError {
  return invalid(`\`${name}\` can't be sent to a keeper, which is another process. Put it in the setup module.`);
}

/** A copy that another process can be sent. */
export function sendable<Value>(name: string, value: Value): Value {
  try {
    return structuredClone(value === process.env ? { ...value } : value);
  } catch {
    throw cantCross(name);
  }
}

/** Checks the options that stay, and gives the others. The keeper checks those as `openSession` does. */
export function optionsForKeeper(options: AttachOptions): SessionOptions {
  const { signal, pageSize = 1 } = options;
  for (const name of CALLBACKS) {
    if (options[name] !== undefined && typeof options[name] !== "function")
      throw invalid(`\`${name}\` must be a function.`);
  }
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > MAX_PAGE_SIZE)
    throw invalid(`\`pageSize\` must be a whole number from 1 to ${MAX_PAGE_SIZE}.`);
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid("`signal` must be an AbortSignal.");
  if (signal?.aborted) throw aborted();

  const going = Object.entries(options).filter(([name, value]) => value !== undefined && !STAY_IN_APP.includes(name));
  for (const [name] of going) if (SETUP_ONLY.includes(name)) throw cantCross(name);
  return Object.fromEntries(going.map(([name, value]) => [name, sendable(name, value)]));
}

export function aborted(): TurnwiseError {
  return new TurnwiseError("aborted", "Opening the session was aborted.");
}
