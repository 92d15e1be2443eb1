/** What the live decoder and the importer share: places, ids, statuses and failures. */
import { type ErrorCode, type Failure, type ItemStatus, TurnwiseError } from "@turnwise/core";
import { type Fact, isRecord, parseJson } from "@turnwise/core/adapter";
import type { WireError } from "./wire.ts";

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

/** `codexErrorInfo` is a name, or an object with one name as its key. Rollouts spell it in snake case. */
function codeOf(info: unknown): ErrorCode {
  const [name, detail] = isRecord(info) ? (Object.entries(info)[0] ?? []) : [info];
  const status = isRecord(detail) ? (detail.httpStatusCode ?? detail.http_status_code) : undefined;
  if (name === "unauthorized" || status === 401) return "auth_required";
  const limited = typeof name === "string" && /(?:usage|rate|spend)_?limit/i.test(name);
  return limited || status === 429 ? "rate_limited" : "agent_error";
}

/** Why a turn failed. Where the message is the provider's whole JSON reply, this takes the sentence in it. */
export function failureOf({ message, codexErrorInfo, additionalDetails }: WireError): Failure {
  const body = message.startsWith("{") ? parseJson(message) : undefined;
  const inner = isRecord(body) ? (isRecord(body.error) ? body.error.message : body.detail) : undefined;
  const sentence = typeof inner === "string" && inner !== "" ? inner : message;
  return { code: codeOf(codexErrorInfo), message: additionalDetails ? `${sentence}: ${additionalDetails}` : sentence };
}
