import type { ErrorCode, SessionState, Turn } from "@turnwise/core";

/** The command's exit codes. */
export const EXIT = {
  success: 0,
  /** A turn failed, or was interrupted by the agent. */
  failedTurn: 1,
  /** The arguments are wrong, or name something that is not there. */
  usage: 2,
  /** The agent or the store could not be used: missing, crashed, or with no login. */
  broken: 3,
  /** The agent gave no answer that fits `--schema`. */
  invalidOutput: 4,
  /** The run went past `--max-tokens`, `--max-usd` or `--max-calls`. */
  overBudget: 5,
  /** The run went past `--timeout`. The `timeout` program exits with the same code. */
  timedOut: 124,
  /** Ctrl-C, or a signal. */
  interrupted: 130,
} as const;

const USAGE: ErrorCode[] = ["invalid_argument", "unsupported", "not_found", "invalid_recording"];

export function exitCodeOf(code: ErrorCode): number {
  if (code === "aborted") return EXIT.interrupted;
  if (code === "budget_exceeded") return EXIT.overBudget;
  return USAGE.includes(code) ? EXIT.usage : EXIT.broken;
}

/** How a run went, by the turns that count. Work may also go past its budget in the background, after every turn. */
export function exitCodeOfRun({ info, error }: SessionState, turns: Turn[]): number {
  const notices = turns.flatMap(({ items }) => items.filter((item) => item.kind === "notice"));
  const codes = [error, ...turns.map((turn) => turn.error), ...notices].map((each) => each?.code);
  if ((info.totals?.ms ?? 0) > (info.budget?.ms ?? Number.POSITIVE_INFINITY)) return EXIT.timedOut;
  if (codes.includes("budget_exceeded")) return EXIT.overBudget;
  if (error) return exitCodeOf(error.code);
  const failed = turns.find(
    ({ status, origin }) => status === "failed" || (origin === "user" && status !== "completed"),
  );
  if (!failed) return EXIT.success;
  if (failed.error?.code === "auth_required" || info.auth?.loggedIn === false) return EXIT.broken;
  return failed.error?.code === "invalid_output" ? EXIT.invalidOutput : EXIT.failedTurn;
}
