import { LIMITS, TurnwiseError } from "@turnwise/core";

/** A value of two bytes, such as `{}`, takes about fifty once it is parsed. */
const MAX_VALUES = 200_000;
/** A schema may report a fault for each value, which takes about a thousand bytes. */
const MAX_CHECKED_VALUES = 8 * LIMITS.listEntries;
/** The fields that hold any JSON, and so are checked as a whole. */
const OPAQUE_FIELDS = new Set(["updatedInput", "output"]);

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Array.from('"\\,[{', (char) => char.charCodeAt(0));

function sizeInWords(bytes: number): string {
  return bytes < 2 ** 20 ? `${bytes} bytes` : `${Math.floor(bytes / 2 ** 20)} MB`;
}

/**
 * A request's body as text, which is not read past `limit` bytes. Hono's own limit copies the request, and so throws
 * on the stand-in for a `Request` that its Node adapter passes.
 */
export async function readText(request: Request, limit: number): Promise<string> {
  const tooLarge = (): Error =>
    new TurnwiseError("too_large", `That is too large to send. The server takes up to ${sizeInWords(limit)} at once.`);
  if (Number(request.headers.get("content-length")) > limit) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    // Cancelling would reset the connection before the refusal is sent.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      if (size > limit) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new TurnwiseError("invalid_argument", "The request was cut off before its end.", { cause });
  }
  if (size > limit) throw tooLarge();
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Parses a body whose lists and maps are short enough for a schema. No body at all is an empty object. */
export function parseJson(text: string): unknown {
  checkValueCount(text);
  let body: unknown;
  try {
    body = text.trim() === "" ? {} : JSON.parse(text);
  } catch (cause) {
    throw new TurnwiseError("invalid_argument", `The request is not JSON. ${(cause as SyntaxError).message}`, {
      cause,
    });
  }
  checkWidths(body);
  return body;
}

/** Each line of a recording is JSON, and holds what the agent said, which is JSON again. */
export function checkRecordingSize(text: string): void {
  const lines = text.split("\n", MAX_VALUES + 1);
  if (lines.length > MAX_VALUES) throw tooMany("lines", MAX_VALUES);
  for (const line of lines.filter(({ length }) => length > MAX_VALUES)) {
    checkValueCount(line);
    checkValueCount(agentLineIn(line));
  }
}

function agentLineIn(frame: string): string {
  try {
    const { line } = JSON.parse(frame.trim());
    return typeof line === "string" ? line : "";
  } catch {
    // The replay reports a line that is no frame.
    return "";
  }
}

/** Counts in the text, since parsing is what would take the memory. */
function checkValueCount(text: string): void {
  if (text.length <= MAX_VALUES) return;
  let values = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const char = text.charCodeAt(index);
    if (char === QUOTE) inString = !inString;
    else if (inString) index += char === BACKSLASH ? 1 : 0;
    else if ((char === COMMA || char === BRACKET || char === BRACE) && ++values > MAX_VALUES)
      throw tooMany("values", MAX_VALUES);
  }
}

function checkWidths(body: unknown): void {
  // A schema refuses what is not an object without looking inside.
  const values = Array.isArray(body) ? [] : [body];
  for (const value of values) {
    if (typeof value !== "object" || value === null) continue;
    const entries = Object.entries(value);
    if (entries.length > LIMITS.listEntries) throw tooMany("entries in one list", LIMITS.listEntries);
    for (const [name, each] of entries) if (value !== body || !OPAQUE_FIELDS.has(name)) values.push(each);
    if (values.length > MAX_CHECKED_VALUES) throw tooMany("values", MAX_CHECKED_VALUES);
  }
}

function tooMany(what: string, limit: number): TurnwiseError {
  return new TurnwiseError(
    "too_large",
    `That is too large to send. It has over ${limit.toLocaleString("en")} ${what}.`,
  );
}
