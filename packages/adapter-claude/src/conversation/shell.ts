/** Takes Claude Code's wrappers off a shell command's output, and finds the exit code in them. */
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import type { Fields, Report } from "../values.ts";
import type { Outcome } from "./outcome.ts";

const FAILURE = /^Exit code (-?\d+)(?:\n|$)/;
const PLACEHOLDER = /^\((?:Bash|PowerShell) completed with no output\)$/;
const SILENT_FAILURE = "Error";
const PREVIEW = /^<persisted-output>\n.*\n\nPreview \(first .*\):\n/;
const PREVIEW_END = /(?:\n\.\.\.)?\n<\/persisted-output>\s*$/;
const CUT = /\n\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\.(?:\n|$)/;
const CWD_RESET = /(?:^|\n)Shell cwd was reset to .*$/;
const BACKGROUNDED =
  /(?:^|\n)Command (?:running in background with|was manually backgrounded by user with|[^\n(]{0,100}moved to the background \()\s?ID: ([\w-]+)/;
const TASK_FOOTER = /\n?\[(?:exited with code (-?\d+)|killed)\]\n?$/;
const SUMMARY_CODE = /(?:\(exit code (-?\d+)(?!\d)[^()]*\)|with exit code (-?\d+))$/;

/** Reports what a command's result says. Returns the id of its task if the command runs on in the background. */
export function reportShellResult(report: Report, id: string, outcome: Outcome): string | undefined {
  const { status, text, data } = outcome;
  if (status === "failed") return void reportFailure(report, id, outcome);
  if (status === "interrupted") reportStopped(report, id, outcome);
  if (status !== "completed") return undefined;
  if (typeof data?.stdout === "string") return reportStructured(report, id, data, data.stdout);

  const moved = BACKGROUNDED.exec(text);
  if (moved) {
    report({ type: "output", id, mode: "view", text: text.slice(0, moved.index) });
    return moved[1];
  }
  // Text alone doesn't tell success from a failure that Claude Code tolerates, so the exit code stays unknown.
  reportText(report, id, text);
  return undefined;
}

/** Whether an error's text is a command's own output, and not a reason why it never ran. */
export const isOutput = ({ status, text, unlabelled }: Outcome): boolean =>
  status === "failed" && (unlabelled || FAILURE.test(text));

function reportFailure(report: Report, id: string, { text, unlabelled }: Outcome): void {
  const prefix = FAILURE.exec(text);
  if (prefix) {
    reportText(report, id, text.slice(prefix[0].length));
    report({ type: "exit", id, code: Number(prefix[1]), source: "text" });
  } else if (unlabelled) reportText(report, id, text === SILENT_FAILURE ? "" : text);
}

/** A command that was stopped alone has its output. Its exit code is only that of the kill. */
function reportStopped(report: Report, id: string, { text, data }: Outcome): void {
  const prefix = FAILURE.exec(text);
  const output = stringOf(data?.stdout) ?? (prefix ? text.slice(prefix[0].length) : undefined);
  if (output) reportText(report, id, output);
}

function reportText(report: Report, id: string, text: string): void {
  const preview = PREVIEW.exec(text);
  const output = preview ? text.slice(preview[0].length).replace(PREVIEW_END, "") : text.replace(CWD_RESET, "");
  const truncated = preview !== null || CUT.test(output);
  report({ type: "output", id, mode: "final", text: PLACEHOLDER.test(output) ? "" : output, truncated });
}

function reportStructured(report: Report, id: string, data: Fields, stdout: string): string | undefined {
  const task = stringOf(data.backgroundTaskId);
  const mode = task ? "view" : "final";
  const truncated = data.persistedOutputPath !== undefined || CUT.test(stdout);
  report({ type: "output", id, mode, text: stdout, truncated });
  const stderr = stringOf(data.stderr)?.replace(CWD_RESET, "");
  if (stderr) report({ type: "output", id, mode, text: stderr, stderr: true });
  const tolerated = data.returnCodeInterpretation ?? data.exitMeaning;
  if (!task && !tolerated && !data.interrupted) report({ type: "exit", id, code: 0, source: "field" });
  return task;
}

/** Reports the tail of a background command's output file, which has a footer once the command is `over`. */
export function reportTaskOutput(report: Report, id: string, output: string, truncated: boolean, over: boolean): void {
  const footer = over ? TASK_FOOTER.exec(output) : null;
  report({ type: "output", id, mode: over ? "final" : "view", text: output.slice(0, footer?.index), truncated });
  if (footer?.[1]) report({ type: "exit", id, code: Number(footer[1]), source: "text" });
}

/** Reports the exit code that ends the summary of a background command's notification. */
export function reportSummaryCode(report: Report, id: string, summary: string): void {
  const match = SUMMARY_CODE.exec(summary);
  if (match) report({ type: "exit", id, code: Number(match[1] ?? match[2]), source: "text" });
}

/** What the model saw when it polled a background command, with `TaskOutput` or the older `BashOutput`. */
export interface Poll {
  task: string;
  status: unknown;
  report(report: Report, id: string): void;
}

export function pollOf(data: Fields): Poll | undefined {
  const whole = fieldsOf(data.task);
  const state = whole.task_type === "local_bash" ? whole : data;
  const task = stringOf(state.shellId ?? whole.task_id);
  if (task === undefined) return undefined;
  return {
    task,
    status: state.status,
    report(report, id) {
      const { output, stdout, stderr, exitCode } = state;
      if (typeof output === "string")
        reportTaskOutput(report, id, output, CUT.test(output), state.status !== "running");
      if (typeof stdout === "string") report({ type: "output", id, mode: "append", text: stdout });
      if (stderr && typeof stderr === "string")
        report({ type: "output", id, mode: "append", text: stderr, stderr: true });
      if (typeof exitCode === "number") report({ type: "exit", id, code: exitCode, source: "field" });
    },
  };
}
