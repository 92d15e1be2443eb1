import type * as z from "zod";
import { TurnwiseError } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import type { DecoderContext } from "./adapter.ts";
import type { LineFrame } from "./frame.ts";
import { quickCheck } from "./quick-check.ts";

/** What is wrong with a value, on one line. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}

/**
 * Makes a fast reader for one wire message. It returns the value itself, uncopied and with its unknown fields, so
 * defaults and transforms in the schema don't apply. A mismatch throws, and the runtime makes that a diagnostic.
 */
export function wire<Schema extends z.ZodType>(schema: Schema): (value: unknown) => z.input<Schema> {
  let passes: ((value: unknown) => boolean) | undefined;
  return (value) => {
    passes ??= quickCheck(schema);
    const error = passes(value) ? undefined : schema.safeParse(value).error;
    if (error) throw new TurnwiseError("malformed_message", describeIssues(error));
    return value as z.input<Schema>;
  };
}

/** The JSON object on a frame's line. A blank line gives `undefined`; so does anything else, with a diagnostic. */
export function parseLine(frame: LineFrame, context: DecoderContext): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(frame.line);
    if (isRecord(value)) return value;
  } catch {
    if (frame.line.trim() === "") return undefined;
  }
  context.report({ type: "diagnostic", code: "invalid_json", message: "a line is not a JSON object" });
  return undefined;
}
