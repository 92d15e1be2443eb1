/** The text that agents put around a command's output. Each function takes one agent's wrapper off, once. */

/** What a piece of the wire says about a command. `stdout` is there only when the piece really holds the output. */
export interface Reading {
  stdout?: string;
  stderr?: string;
  exit?: { code: number; source: "field" | "text" };
  truncated?: boolean;
  /** The agent's words about a command that it did not run, or did not run to its end. */
  error?: string;
  /** The agent ended the command early, whatever status it gives the call. */
  stopped?: boolean;
  /** The command goes on, and this is only the notice of that. */
  background?: boolean;
}

/** Notes sit at the very end of an output, so only this much of it is searched for one. */
const TAIL = 2048;

function fromText(code: string | undefined): Reading["exit"] {
  return code === undefined ? undefined : { code: Number(code), source: "text" };
}

/** Splits off what `pattern`, which must end in `$`, matches. */
export function splitTail(text: string, pattern: RegExp): [rest: string, match: RegExpExecArray | null] {
  const match = pattern.exec(text.length > TAIL ? text.slice(-TAIL) : text);
  return [match ? text.slice(0, text.length - match[0].length) : text, match];
}

/** The inside of a text that is one Markdown code block, and otherwise the text. */
export function unfenced(text: string): string {
  if (!text.startsWith("```")) return text;
  const [opening = "", fence] = /^(`{3,})[\w+-]*\r?\n/.exec(text) ?? [];
  const end = text.length - (text.endsWith("\n") ? 1 : 0);
  if (!fence || !text.endsWith(`\n${fence}`, end)) return text;
  return text.slice(opening.length, Math.max(opening.length, end - fence.length - 1));
}

const EXIT_HEADER = /^Exit code (\d{1,10})(?:\n|$)/;
const MOVED =
  "Command (?:running in background with ID: |was manually backgrounded by user with ID: |did not complete within its \\S+ timeout and was moved to the background )";
/** The whole text, or its last line. */
const BACKGROUND_NOTICE = new RegExp(`^${MOVED}[^]*$|\\n${MOVED}[^\\n]*$`);
const TRAILER = /\n\[(?:exited with code (-?\d{1,10}|unknown)|killed)\]\n$/;
const REFUSAL = /^(?:The user doesn't want to |User refused permission |\[Request interrupted by user)/;
const CUT_NOTE = /(?:^|\n)\[Output truncated(?: \(\d+ bytes total\))?: full output saved to [^\n]*\]$/;
const ABORT_NOTE = /(?:^|\n)\[Command was aborted before completion\]$/;
const CUT_MARK = /\n\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\./;

/** The output so far, and the notice that the command goes on in the background. */
function readNotice(text: string): Reading | undefined {
  const [stdout, notice] = text.includes("background", text.length - TAIL) ? splitTail(text, BACKGROUND_NOTICE) : [];
  return notice ? { stdout: stdout || undefined, background: true } : undefined;
}

/** The last line of a background command's log says how it ended (Claude). */
export function readTrailer(text: string): Reading & { stdout: string } {
  const [stdout, match] = text.endsWith("]\n") ? splitTail(text, TRAILER) : [text, null];
  const code = match?.[1];
  return { stdout, exit: fromText(code === "unknown" ? undefined : code), stopped: match !== null && !code };
}

/** Whether a text may be a result that was written for the model, which only the call's end can tell. */
export function mayBeToolResult(text: string): boolean {
  if (EXIT_HEADER.test(text) || REFUSAL.test(text) || readNotice(text)) return true;
  return text.endsWith("]") && (splitTail(text, CUT_NOTE)[1] ?? splitTail(text, ABORT_NOTE)[1]) !== null;
}

/** A result as the model got it: a failure begins with `Exit code N`, and notes follow the output (Claude). */
export function readToolResult(text: string, failed: boolean, exitCode: number | undefined): Reading {
  if (exitCode === undefined) {
    const notice = readNotice(text);
    if (notice) return notice;
    if (failed && REFUSAL.test(text)) return { stdout: "", error: text };
  }
  if (/^\(\w+ completed with no output\)$/.test(text)) return { stdout: "" };
  const header = failed ? EXIT_HEADER.exec(text) : null;
  if (header && (exitCode === undefined || exitCode === Number(header[1]))) {
    const stdout = text.slice(header[0].length);
    return { stdout, exit: fromText(header[1]), truncated: CUT_MARK.test(stdout) };
  }
  if (!text.endsWith("]")) return { stdout: text };
  const [uncut, cut] = splitTail(text, CUT_NOTE);
  return { stdout: exitCode === undefined ? splitTail(uncut, ABORT_NOTE)[0] : uncut, truncated: cut !== null };
}

/** `<return-code>`, `<output>` and `<stderr>` in any order, or `undefined` if the text is not made of those. */
export function readTags(text: string): Reading | undefined {
  if (!text.trimEnd().endsWith(">")) return undefined;
  const [stdout, others] = element(text, "output");
  const [stderr, remainder] = element(others, "stderr");
  const [code, prose] = element(remainder, "return-code");
  // One line of introduction may come first, where a return code shows that the tags are the agent's.
  const introduced = code !== undefined && !prose.trim().includes("\n") && text.startsWith(prose.trim());
  if (prose.trim() !== "" && !introduced) return undefined;
  const padded = code?.startsWith("\n") === true;
  const inside = (value?: string): string | undefined =>
    padded ? value?.replace(/^\n/, "").replace(/\n$/, "") : value;
  const exit = fromText(/^\s*(-?\d{1,10})\s*$/.exec(code ?? "")?.[1]);
  return { stdout: inside(stdout), stderr: inside(stderr), exit };
}

/** What lies between the first opening and the last closing tag, and the text without it. */
function element(text: string, tag: string): [inside: string | undefined, outside: string] {
  const start = text.indexOf(`<${tag}>`);
  const end = text.lastIndexOf(`</${tag}>`);
  if (start < 0 || end < start) return [undefined, text];
  return [text.slice(start + tag.length + 2, end), text.slice(0, start) + text.slice(end + tag.length + 3)];
}

const STATUS_LINE = /(?:^|\n)<(?:exited|shellId: \S+ completed) with exit code (-?\d{1,10})>\n?$/;

/** Output that ends in a line such as `<exited with exit code 0>` (Copilot). */
export function readStatusLine(text: string): Reading | undefined {
  const [stdout, match] = splitTail(text, STATUS_LINE);
  return match ? { stdout, exit: fromText(match[1]) } : undefined;
}

const STOPPED =
  /^(Command cancelled by user\.|Command was automatically cancelled because [^\n]*)(?:\n\nOutput before cancellation:\n|$)/;
const BUFFER_NOTE = /\n\[GEMINI_CLI_WARNING: Output truncated\.[^\n]*\]$/;
const SCREEN_COLUMNS = 80;
/** A dump holds the screen's last 2,000 rows, of which the cursor's is empty and left out. */
const SCREEN_ROWS = 1999;

/** What a terminal UI would display for the command, which stands in for the output when there is none (Gemini). */
export function readDisplay(text: string, failed: boolean): Reading {
  if (failed || /^Command (?:terminated by signal|failed): [^\n]*$/.test(text)) return { error: text, stopped: true };
  if (/^Command moved to background \(PID: \w+\)[^\n]*$/.test(text)) return { background: true };
  const silent = /^Command exited with code: (-?\d{1,10})$/.exec(text);
  if (silent) return { stdout: "", exit: fromText(silent[1]) };
  const stopped = STOPPED.exec(text);
  if (stopped) return { stdout: text.slice(stopped[0].length), error: stopped[1], stopped: true };
  const [stdout, cut] = splitTail(text, BUFFER_NOTE);
  return cut ? { stdout, truncated: true } : readScreen(text);
}

/** A dump of a screen has every row but the last filled with spaces to the screen's width. */
function readScreen(text: string): Reading {
  const rows = text.split("\n");
  const filled = (row: string): boolean =>
    row.length === SCREEN_COLUMNS || (row.length > SCREEN_COLUMNS && /[^ -~]/.test(row));
  if (rows.length === 1 || rows.at(-1) === "" || !rows.slice(0, -1).every(filled)) return { stdout: text };
  return { stdout: rows.map((row) => row.trimEnd()).join("\n"), truncated: rows.length >= SCREEN_ROWS };
}
