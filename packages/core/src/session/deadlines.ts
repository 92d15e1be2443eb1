/** How long the agent has for a command, in milliseconds from when it is written. */
export interface Deadlines {
  /** To reply to `setOption`, `stop`, `rewind` and `listSessions`. A hook has as long. */
  readonly reply: number;
  /** To compact, and to take a prompt between turns, which it may compact for. */
  readonly work: number;
}

export function deadlinesOf(commandTimeoutMs: number | undefined): Deadlines {
  return { reply: commandTimeoutMs ?? 60_000, work: commandTimeoutMs ?? 600_000 };
}
