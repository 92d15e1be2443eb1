/** A call's `rawOutput`, recognized by its shape. */

import { fieldsOf, integerOf, listOf, stringOf } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import type { Fields } from "../values.ts";
import { type Reading, readStatusLine, readTags, readToolResult, splitTail } from "./wrappers.ts";

/** What is known of the command besides the result. */
export interface Circumstances {
  ended: boolean;
  failed: boolean;
  exitCode: number | undefined;
  /** The start of the output that was shown while the command ran. */
  shown: string;
}

const NO_OUTPUT = "(no output)";

/** The placeholder is real output only if the command was seen to print it. */
function withoutPlaceholder(text: string, { shown }: Circumstances): string {
  return text === NO_OUTPUT && shown === "" ? "" : text;
}

export function readResult(raw: unknown, known: Circumstances): Reading {
  if (typeof raw === "string") return readText(raw, known);
  if (Array.isArray(raw)) {
    const texts = textsOf(raw);
    return texts.length > 0 ? readText(texts.join(""), known) : {};
  }
  const outer = fieldsOf(raw);
  const fields = outer.items ? fieldsOf(fieldsOf(listOf(outer.items)[0]).Json) : outer;
  const reading = readOutputField(fields, known);
  const code = exitCodeOf(fields) ?? exitCodeOf(fieldsOf(fields.metadata)) ?? exitCodeOf(fieldsOf(fields.details));
  const signal = stringOf(fields.signal) || integerOf(fields.signal);
  // Agents fill the field with 0 while the command runs, and when a signal has ended it.
  if (signal) Object.assign(reading, { exit: undefined, stopped: true });
  else if (code !== undefined && known.ended) reading.exit = { code, source: "field" };
  reading.stderr ??= stringOf(fields.stderr);
  reading.error ??= stringOf(fields.error);
  if (signal) reading.error ??= `The command was ended by signal ${signal}.`;
  if (fields.truncated === true) reading.truncated = true;
  return reading;
}

/** The code in a terminal's exit status. Beside a signal it means nothing. */
export function terminalExitCode(status: unknown): number | undefined {
  const fields = fieldsOf(status);
  return fields.signal ? undefined : exitCodeOf(fields);
}

/** What no reader takes for output, and says nothing that an item lacks. */
const SIDE_FIELD =
  /^(?:type|kind|version|status|outcome|success|ok|signal|error|stderr|cwd|directory|description|command|cmd|pid|metadata|details|(?:\w+_)?(?:id|dir|file|path)|\w+Id|exit\w*|return\w*|\w*(?:duration|time)\w*)$/i;

/** A result in which no output was found, as JSON, if it holds any text or list that may be that output. */
export function unknownResult(raw: unknown): string | undefined {
  const values = Array.isArray(raw)
    ? raw
    : Object.entries(fieldsOf(raw)).flatMap(([key, value]) => (SIDE_FIELD.test(key) ? [] : [value]));
  const holdsMore = (value: unknown): boolean =>
    typeof value === "object" && value !== null
      ? Object.keys(value).length > 0
      : typeof value === "string" && value !== "";
  return values.some(holdsMore) ? JSON.stringify(raw) : undefined;
}

function exitCodeOf(fields: Fields): number | undefined {
  const code = integerOf(fields.exit_code ?? fields.exitCode ?? fields.exit ?? fields.return_code ?? fields.returnCode);
  if (code !== undefined || fields.exit_status === undefined) return code;
  const spelled = /^(?:exit (?:status|code): )?(-?\d{1,10})$/.exec(stringOf(fields.exit_status) ?? "");
  return spelled ? Number(spelled[1]) : integerOf(fields.exit_status);
}

function readText(text: string, known: Circumstances): Reading {
  if (!known.ended) return { stdout: text };
  return readTags(text) ?? readStatusLine(text) ?? readToolResult(text, known.failed, known.exitCode);
}

function readOutputField(fields: Fields, known: Circumstances): Reading {
  const preview = fieldsOf(fields.metadata).output;
  if (typeof preview === "string") {
    const reading = readPreviewed(preview, fields, known);
    return { ...reading, stopped: reading.error !== undefined };
  }
  const stdout = stringOf(fields.stdout) ?? stringOf(fields.aggregated_output) ?? stringOf(fields.formatted_output);
  if (stdout !== undefined) return { stdout };
  if (typeof fields.output === "string") return readTags(fields.output) ?? { stdout: fields.output };
  if (typeof fields.content === "string") return readStatusLine(fields.content) ?? {};
  const [text] = textsOf(fields.content);
  if (text === undefined) return {};
  return fields.details
    ? readTimed(text, fieldsOf(fields.details), known)
    : { stdout: textsOf(fields.content).join("") };
}

const PREVIEW_MARK = "...\n\n";
const PREVIEW_LENGTH = 30_000;
const METADATA_NOTE = /\n\n<shell_metadata>\n([^<]*)\n<\/shell_metadata>$/;
const CUT_HEADER = /^\.\.\.output truncated\.\.\.\n\nFull output saved to: [^\n]*\n\n/;

/** A preview of long output is a mark and then a tail of fixed length (OpenCode). */
export function readPreview(text: string): Reading {
  const cut = text.length === PREVIEW_MARK.length + PREVIEW_LENGTH && text.startsWith(PREVIEW_MARK);
  return cut ? { stdout: text.slice(PREVIEW_MARK.length), truncated: true } : { stdout: text };
}

/** `output` is for the model and `metadata.output` for display. Each is cut by a rule of its own (OpenCode). */
function readPreviewed(previewed: string, fields: Fields, known: Circumstances): Reading {
  const metadata = fieldsOf(fields.metadata);
  const forModel = stringOf(fields.output) ?? "";
  const [noted, note] = metadata.exit === null ? splitTail(forModel, METADATA_NOTE) : [forModel, null];
  const error = note?.[1];
  // With nothing to preview, the text for the model takes its place, note and all.
  if (previewed === forModel && noted === NO_OUTPUT) return { stdout: withoutPlaceholder(noted, known), error };
  const preview = readPreview(previewed);
  if (!preview.truncated) return { stdout: previewed, error };
  const truncated = metadata.truncated === true;
  const stdout = truncated ? noted.replace(CUT_HEADER, "") : noted;
  return stdout.length > PREVIEW_LENGTH ? { stdout, truncated, error } : { ...preview, error };
}

const WALL_TIME = "\n\nWall time: ";
const TIMEOUT_HEADER = /^\[(Command (?:timed out|cancelled)[^\n]*)\]\n/;
const STOP_NOTE = /\n\n\[(Command (?:timed out|aborted)[^\n]*)\]$/;
const BACKGROUND_NOTE = /(?:^|\n\n)(?:Backgrounded early [^\n]*\n\n)?Backgrounded as job [^\n]*$/;
const ELISION = /\[…\d+\w* elided…\]/;
/** The least that the window on a running command's output, 50 KB, can be in UTF-16 units. */
const WINDOW = 16_000;

/** Output with a footer that begins with the wall time, and `details` that say which notes there are (Oh My Pi). */
export function readTimed(text: string, details: Fields, known: Circumstances): Reading {
  const footer = details.wallTimeMs === undefined ? -1 : text.lastIndexOf(WALL_TIME);
  if (footer >= 0) {
    const header = details.timedOut === true ? TIMEOUT_HEADER.exec(text) : null;
    const stdout = withoutPlaceholder(text.slice(header?.[0].length ?? 0, footer), known);
    const { truncation, limits } = fieldsOf(details.meta);
    const truncated =
      Boolean(truncation ?? fieldsOf(limits).columnTruncated) || (stdout.length > WINDOW && ELISION.test(stdout));
    // Every failure carries its code, so a success is 0.
    const succeeded = known.ended && !known.failed && details.timedOut !== true;
    return { stdout, truncated, error: header?.[1], exit: succeeded ? { code: 0, source: "text" } : undefined };
  }
  if (fieldsOf(details.async).state === "running") {
    const [stdout, note] = splitTail(text, BACKGROUND_NOTE);
    // Before the note stands a trimmed copy of what was shown.
    return note && known.shown !== "" ? { background: true } : { stdout, background: true };
  }
  if (!known.failed) return { stdout: text, truncated: text.length > WINDOW && !text.startsWith(known.shown) };
  const header = TIMEOUT_HEADER.exec(text);
  if (header) return { stdout: text.slice(header[0].length), error: header[1] };
  const [stdout, note] = splitTail(text, STOP_NOTE);
  return note ? { stdout, error: note[1] } : { error: text };
}

/** The tool's own record of a command, which has none of the notes that the model's copy gets (Claude). */
export function readToolResponse(response: Fields): Reading | undefined {
  const { stdout, stderr, isImage, interrupted, backgroundTaskId, persistedOutputPath } = response;
  if (typeof stdout !== "string" || isImage === true) return undefined;
  if (backgroundTaskId !== undefined) return { stdout: stdout || undefined, background: true };
  const succeeded = interrupted !== true && response.returnCodeInterpretation === undefined;
  return {
    stdout,
    stderr: stringOf(stderr)?.replace(/(?:^|\n)Shell cwd was reset to [^\n]*$/, ""),
    truncated: persistedOutputPath !== undefined,
    exit: succeeded ? { code: 0, source: "text" } : undefined,
  };
}
