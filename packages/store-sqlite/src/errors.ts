import { TurnwiseError } from "@turnwise/core";

/** SQLite's name for an error, also when a `store_error` wraps it. */
function codeOf(error: unknown): string {
  return String(((error instanceof TurnwiseError ? error.cause : error) as { code?: unknown } | undefined)?.code);
}

export function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith("SQLITE_BUSY");
}

export function isDiskFull(error: unknown): boolean {
  return /^SQLITE_(FULL|IOERR_(WRITE|SHMSIZE))/.test(codeOf(error));
}

/** The disk is full or read-only, so that SQLite can't write to the database or make the files beside it. */
export function isUnwritable(error: unknown): boolean {
  return isDiskFull(error) || /^SQLITE_(READONLY|CANTOPEN|IOERR_SHM)/.test(codeOf(error));
}

export function storeError(path: string, error: unknown): TurnwiseError {
  if (error instanceof TurnwiseError) return error;
  const code = codeOf(error);
  const cause = `${(error as Error).message}${code.startsWith("SQLITE") ? ` (${code})` : ""}`;
  const hint = isDiskFull(error) && code !== "SQLITE_FULL" ? " The disk may be full." : "";
  return new TurnwiseError("store_error", `The store at ${path} failed: ${cause}.${hint}`, { cause: error });
}
