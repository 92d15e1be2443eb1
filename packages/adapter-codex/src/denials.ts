/** Codex's answers have no room for a reason, so it goes to the model as a message of its own, which names the request. */
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Call, Rpc } from "./rpc.ts";

const ID_PREFIX = "turnwise-denial:";
const REASON_MARK = " Their reason:\n";

/** `request` is the id of the request's fact. */
export function tellDenial(
  rpc: Rpc,
  threadId: string,
  request: string,
  what: string,
  reason: string | undefined,
): void {
  rpc.inject(threadId, "developer", reason ? what + REASON_MARK + reason : what, ID_PREFIX + request);
}

/** The denial that a call tells of, if it does. */
export function denialIn({ id, params }: Call): { request: string; message: string | undefined } | undefined {
  if (typeof id !== "string" || !id.startsWith(ID_PREFIX)) return undefined;
  const [block] = listOf(fieldsOf(listOf(params.items)[0]).content);
  const text = stringOf(fieldsOf(block).text) ?? "";
  const mark = text.indexOf(REASON_MARK);
  return { request: id.slice(ID_PREFIX.length), message: mark < 0 ? undefined : text.slice(mark + REASON_MARK.length) };
}
