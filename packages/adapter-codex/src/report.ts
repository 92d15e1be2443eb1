/** What the live decoder and the importer share: places, ids and statuses. */
import { type ItemStatus, TurnwiseError } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";

export type Report = (fact: Fact) => void;
export type EndStatus = Exclude<ItemStatus, "running">;

/** The thread and turn of a fact. */
export interface Place {
  readonly thread: string | undefined;
  readonly turn: string | undefined;
}

/** An item's own id comes from the model's provider, and can repeat in another turn or thread. A turn's can't. */
export function itemId(turnId: string, id: string): string {
  return `${turnId}/${id}`;
}

/** A name or an id that no schema has checked. `String` can throw for an object. */
export function wordOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

export function endStatus(status: string | null | undefined): EndStatus {
  return status === "failed" || status === "declined" || status === "interrupted" ? status : "completed";
}

/** A turn that Codex still calls `inProgress` when it is over was cut short. */
export function turnStatus(status: string): "completed" | "failed" | "interrupted" {
  return status === "completed" || status === "failed" ? status : "interrupted";
}

/** Reads one of many things that came at once, so that one that is malformed doesn't take the rest with it. */
export function tolerating<Value>(report: Report, what: string, read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof TurnwiseError)) throw error;
    report({ type: "diagnostic", code: "malformed_message", message: `skipped ${what}: ${error.message}` });
    return undefined;
  }
}

/** A value from the wire as JSON. One that is nested too deeply to be written gives `undefined`, as `null` does. */
export function jsonOf(value: unknown): string | undefined {
  try {
    return value === null ? undefined : JSON.stringify(value);
  } catch {
    return undefined;
  }
}

/** Rollouts spell in snake case what the wire spells in camel case. */
export function camelCase(name: string): string {
  return name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}
