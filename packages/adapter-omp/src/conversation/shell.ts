/**
 * Takes a shell tool's result apart. Real output can imitate every wrapper, so each is removed once, and only where a
 * field of the result, or what streamed before it, shows that the agent added it.
 */
import { fieldsOf, integerOf } from "@turnwise/core/adapter";
import type { Dialect, Fields } from "../wire.ts";

/** What a result says of a command. */
export interface ShellOutcome {
  status: "completed" | "failed" | "interrupted";
  /** Absent when the result holds no output, so that what streamed stays. */
  output?: string;
  truncated?: boolean;
  exit?: { code: number; source: "field" | "text" };
  error?: string;
  /** What the model was given in place of the output. */
  digest?: string;
}

/** A shell tool's result, with what is known around it. */
export interface ShellResult {
  text: string;
  details: Fields;
  structured?: unknown;
  isError: boolean;
  /** The last view of the running command, which has no wrappers. */
  streamed: string;
  /** The run that made the call was aborted. */
  aborted: boolean;
}

const PLACEHOLDER = "(no output)";
const WALL_TIME = "\n\nWall time: ";
const CANCELLED = "[Command cancelled]\n";
const TIMED_OUT = /^\[(Command timed out[^\]\n]*)\]\n/;
const NEVER_RAN = /^(?:Command aborted$|Tool execution was aborted|Tool call (?:was|denied)|Skipped due to )/;
/** The results that an abort gives. Only the start counts, since another failure can quote such words. */
const ABORTED =
  /^(?:(?:(?:The|This) operation|Operation|Request|Tool (?:execution|call)|[\w ]{1,20} tool(?: "[^"]*")?|Ask input) (?:was )?)?(?:aborted|cancell?ed|interrupted|skipped due to)\b/i;
/** Why OMP's `bash` refuses a command. */
const REFUSED = /^(?:Working directory (?:does not exist|is not a directory)|Blocked: |Validation failed for tool )/;
const RAW_OUTPUT = /\[raw output: artifact:\/\/\d+\]\n?$/;

function withoutPlaceholder(output: string, streamed: string): string {
  return output === PLACEHOLDER && streamed !== PLACEHOLDER ? "" : output;
}

function withoutSuffix(text: string, suffix: string): string {
  return text.endsWith(suffix) ? text.slice(0, -suffix.length) : text;
}

/** Whether a failed call that an abort followed was stopped by it, and had not failed by itself. */
export function wasAborted(text: string, dialect: Dialect, tool: string): boolean {
  // OMP's result for an aborted command is its bare output.
  if (dialect === "omp" && tool === "bash") return !REFUSED.test(text);
  return text === "" || ABORTED.test(text) || text.startsWith("Tool call denied by user");
}

/** Whether OMP's `meta` says that it cut lines, or parts of lines, from the output. */
export function isCut(meta: unknown): boolean {
  const { truncation, limits } = fieldsOf(meta);
  return truncation !== undefined || fieldsOf(limits).columnTruncated !== undefined;
}

/** A view without the notice that OMP puts before the output of a command that it has cancelled. */
export function withoutCancelNotice(text: string, streamed: string): string {
  const printed = streamed.startsWith(CANCELLED) && !text.startsWith(streamed, CANCELLED.length);
  return text.startsWith(CANCELLED) && !printed ? text.slice(CANCELLED.length) : text;
}

/** Reads the result of OMP's `bash`. */
export function ompOutcome(result: ShellResult): ShellOutcome {
  const { text, details, streamed } = result;
  const code = integerOf(details.exitCode);
  const finished = details.wallTimeMs !== undefined || code !== undefined || details.timedOut === true;
  if (!finished && result.isError) return unfinished(result);

  const footer = details.wallTimeMs === undefined ? -1 : text.lastIndexOf(WALL_TIME);
  let output = footer < 0 ? text : text.slice(0, footer);
  if (footer < 0 && code !== undefined) output = withoutSuffix(output, `\n\nCommand exited with code ${code}`);
  const cut = isCut(details.meta) || (footer >= 0 && RAW_OUTPUT.test(text.slice(footer)));

  if (details.timedOut === true) {
    const notice = TIMED_OUT.exec(output);
    output = notice ? output.slice(notice[0].length) : withoutPlaceholder(output, streamed);
    return { status: "failed", output, truncated: cut, error: notice?.[1] ?? "Command timed out" };
  }
  return {
    status: result.isError ? "failed" : "completed",
    ...(minimized(output, streamed) ?? { output: withoutPlaceholder(output, streamed), truncated: cut }),
    // Every other code has a field, so a command that finished without one exited with 0.
    exit: code !== undefined || (finished && !result.isError) ? { code: code ?? 0, source: "field" } : undefined,
  };
}

/** A view without the link that OMP appends when it has minimized the output. */
export function withoutRawLink(text: string): string {
  return text.endsWith("]\n") ? text.replace(RAW_OUTPUT, "") : text;
}

/**
 * OMP gives the model a digest of some programs' output, such as git's, with a link to the rest. What streamed is
 * then the real output, though its end may be missing. A digest is never the longer, so if it is, little streamed.
 */
function minimized(
  output: string,
  streamed: string,
): Pick<ShellOutcome, "output" | "truncated" | "digest"> | undefined {
  const digest = withoutRawLink(output);
  if (digest === output || output === streamed) return undefined;
  if (!streamed) return { output, truncated: true };
  const real = withoutRawLink(streamed);
  return { output: real.length >= digest.length ? real : digest, truncated: true, digest };
}

/** An error with no wall time: the command was stopped, and the text is its output, or it never ran. */
function unfinished({ text, streamed, aborted }: ShellResult): ShellOutcome {
  if (streamed && text === streamed) return { status: "interrupted", output: text };
  if (text.startsWith(CANCELLED)) return { status: "interrupted", output: withoutCancelNotice(text, streamed) };
  const bare = withoutSuffix(text, "\n\n[Command aborted]");
  if (bare !== text) return { status: "interrupted", output: bare };
  if (NEVER_RAN.test(text))
    return { status: aborted || !text.startsWith("Tool call") ? "interrupted" : "failed", error: text };
  return aborted ? { status: "interrupted", output: text } : { status: "failed", error: text };
}

/** The output so far, from the result with which OMP hands a command over to a background job. */
export function backgroundPreview(text: string): string {
  const notices = text.slice(0, Math.max(0, text.lastIndexOf("Backgrounded as job ")));
  const preview = notices.replace(/(?:^|\n\n)(?:(?:Timeout clamped to|Backgrounded early to) [^\n]*\n){1,2}\n$/, "");
  return withoutSuffix(preview, "\n\n");
}

const JOB_FOOTER = /^\nWall time: ([\d.]+) seconds(?:\n|$)/;
const JOB_EXIT = /\nCommand exited with code (-?\d{1,10})(?:\n|$)/;
const JOB_PREVIEW = /\n\n?\[Output truncated\. Showing first [^\]\n]+\](?:\nFull output: artifact:\/\/\d+)?$/;

/**
 * Reads a background command's result, which is text alone. `tidied` says that it went through OMP's prompt
 * formatter, which trims line ends and drops each run of two or more blank lines.
 */
export function jobOutcome(
  text: string,
  job: { streamed: string; timeoutSeconds?: number; cut: boolean; tidied: boolean },
): ShellOutcome {
  const preview = JOB_PREVIEW.exec(text);
  if (preview) return { status: "completed", output: text.slice(0, preview.index), truncated: true };

  const at = text.lastIndexOf(WALL_TIME.slice(1));
  const footer = at < 0 ? null : JOB_FOOTER.exec(text.slice(at));
  if (!footer) return unfinished({ text, details: {}, isError: true, streamed: job.streamed, aborted: false });

  // The footer brings one blank line. Where that is gone, it was part of a run, so the output ended in a line break.
  let output = text[at - 1] === "\n" ? text.slice(0, at - 1) : text.slice(0, at + 1);
  const notice = Number(footer[1]) >= (job.timeoutSeconds ?? Infinity) ? TIMED_OUT.exec(output) : null;
  output = notice ? output.slice(notice[0].length) : withoutPlaceholder(output, job.streamed);
  if (job.tidied) output = untidy(output, job.streamed);
  if (notice) return { status: "failed", output, truncated: job.cut, error: notice[1] };

  const code = Number(JOB_EXIT.exec(text.slice(at))?.[1] ?? 0);
  return { status: code === 0 ? "completed" : "failed", output, truncated: job.cut, exit: { code, source: "text" } };
}

/** Puts the exact bytes that streamed back in place of their tidied copy at the start of `output`. */
function untidy(output: string, streamed: string): string {
  if (output.startsWith(streamed)) return output;
  const exact = streamed.trimEnd();
  let at = 0;
  for (const word of exact.matchAll(/[^\s|]+|\|/g)) {
    while (/\s/.test(output[at] ?? "")) at += 1;
    if (!output.startsWith(word[0], at)) return output;
    at += word[0].length;
  }
  const rest = output.slice(at);
  const gap = streamed.slice(exact.length);
  return gap.includes("\n") ? streamed + rest.replace(/^\n{1,2}/, "") : exact + rest;
}

const PI_STATUS =
  /^Command (?:exited with code (-?\d{1,10})|(aborted)|timed out after [^\n]+|terminated without an exit code)$/;
const PI_CUT = /^\n\n\[Showing (?:lines \d+-\d+ of \d+|last \S+ of line \d+)[^\n]*\]$/;

/** Reads the result of pi's `bash` or `powershell`. Its sessions on disk have the text without the structured part. */
export function piOutcome({ text, details, structured, isError, streamed, aborted }: ShellResult): ShellOutcome {
  const { output, exit_code, truncated } = fieldsOf(structured);
  const code = integerOf(exit_code);
  if (typeof output === "string" && code !== undefined) {
    return {
      status: isError ? "failed" : "completed",
      output,
      truncated: truncated === true,
      exit: { code, source: "field" },
    };
  }

  const cut = fieldsOf(details.truncation).truncated === true;
  if (!isError) {
    const body = cut ? withoutCutNotice(text) : withoutPlaceholder(text, streamed);
    return { status: "completed", output: body, truncated: cut, exit: { code: 0, source: "text" } };
  }

  const at = text.lastIndexOf("\n\n");
  const status = PI_STATUS.exec(text.slice(at < 0 ? 0 : at + 2));
  if (!status) return { status: aborted ? "interrupted" : "failed", error: text };
  const body = text.slice(0, Math.max(0, at));
  // A thrown error has no details. Its notice is believed only after as much output as pi's limits call for.
  const bare = cut || fillsPiLimits(body) ? withoutCutNotice(body) : body;
  const outcome = { output: bare, truncated: bare !== body };
  if (status[2]) return { ...outcome, status: "interrupted" };
  if (status[1] === undefined) return { ...outcome, status: "failed", error: status[0] };
  const exit = { code: Number(status[1]), source: "text" } as const;
  return { ...outcome, output: withoutPlaceholder(bare, streamed), status: "failed", exit };
}

function withoutCutNotice(text: string): string {
  const at = text.lastIndexOf("\n\n");
  return at >= 0 && PI_CUT.test(text.slice(at)) ? text.slice(0, at) : text;
}

/** pi keeps 2,000 lines or 50 KB, which is at least a third as many UTF-16 units. */
function fillsPiLimits(text: string): boolean {
  return text.length > 16_000 || text.split("\n", 2001).length > 2000;
}
