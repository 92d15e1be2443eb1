/** Failures in a person's words. */
import { TurnwiseError } from "@turnwise/core";
import { withoutEscapes } from "../text/ansi.tsx";

/** For the codes whose own message is written for a programmer. */
const WORDS = new Map([
  ["unreachable", "The server can't be reached. Check that turnwise serve still runs."],
  ["shutting_down", "The server is stopping."],
  ["unauthorized", "The server doesn't take this token. It makes a new one each time it starts."],
]);

export function codeOf(error: unknown): string {
  return error instanceof TurnwiseError ? error.code : "";
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if ("owner" in error && typeof error.owner === "string") {
    return /^https?:/.test(error.owner)
      ? `Another server runs this session. Open it at ${error.owner}, or give each server the other's address with --peer.`
      : `Another program runs this session (${error.owner}), so it can only be watched here.`;
  }
  return WORDS.get(codeOf(error)) ?? error.message;
}

function messageIn(body: unknown): string | undefined {
  if (typeof body !== "object" || body === null) return undefined;
  if (Array.isArray(body)) return messageIn(body[0]);
  const { error, message } = body as Record<string, unknown>;
  return messageIn(error) ?? [message, error].find((each) => typeof each === "string");
}

/** An agent's complaint without colour codes, and with the message of a provider's JSON body in place of that body. */
export function readable(text: string): string {
  const plain = withoutEscapes(text);
  const start = plain.search(/\[?\{\s*"/);
  const end = plain.lastIndexOf(plain[start] === "[" ? "]" : "}") + 1;
  if (start < 0 || end <= start) return plain;
  try {
    const message = messageIn(JSON.parse(plain.slice(start, end)));
    return message ? plain.slice(0, start) + readable(message) + plain.slice(end) : plain;
  } catch {
    return plain;
  }
}
