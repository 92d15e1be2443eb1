import type { ErrorCode } from "@turnwise/core";

/** The command's exit codes. */
export const EXIT = {
  success: 0,
  /** A turn failed, or was interrupted by the agent. */
  failedTurn: 1,
  /** The arguments are wrong, or name something that is not there. */
  usage: 2,
  /** The agent or the store could not be used: missing, crashed, or with no login. */
  broken: 3,
  /** Ctrl-C, or a signal. */
  interrupted: 130,
} as const;

const USAGE: ErrorCode[] = ["invalid_argument", "unsupported", "not_found", "invalid_recording"];

export function exitCodeOf(code: ErrorCode): number {
  if (code === "aborted") return EXIT.interrupted;
  return USAGE.includes(code) ? EXIT.usage : EXIT.broken;
}
