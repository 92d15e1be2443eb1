/** Environment variables. `undefined` removes one. */
export type Environment = Record<string, string | undefined>;

/** How a process ended. */
export interface Exit {
  code: number | null;
  signal: string | null;
}

/** A program to start. No shell reads any of it. */
export interface ProcessSpec {
  command: string;
  args: string[];
  cwd: string;
  /** The whole environment. */
  env: Environment;
}

/** A process that a host started. */
export interface HostProcess {
  readonly pid?: number;
  readonly stdout: AsyncIterable<Uint8Array>;
  readonly stderr: AsyncIterable<Uint8Array>;
  /** Resolves when the process has ended. Both streams end soon after, even if a descendant holds them. */
  readonly exited: Promise<Exit>;
  /**
   * Writes to stdin. Does nothing once that is closed. If the link to the process has broken, it may throw, or return a
   * promise that rejects.
   */
  write(text: string): void;
  /** Closes stdin, waits up to `graceMs` for an exit, then ends the process and every descendant. Never rejects. */
  close(graceMs?: number): Promise<void>;
}

/** The machine on which an agent runs. Implement it for a container or SSH, and every adapter works there. */
export interface Host {
  /** The environment that the session's `env` is merged over. */
  readonly env: Environment;
  /** Rejects with `agent_not_found` if there is no such program. */
  spawn(spec: ProcessSpec): Promise<HostProcess>;
  /** The path with every link resolved, or `undefined` if nothing is there. */
  realpath(path: string): Promise<string | undefined>;
  /** Up to `length` bytes of a regular file, from `offset`. Empty at its end. */
  read(path: string, offset: number, length: number): Promise<Uint8Array>;
  /** Replaces a file's content, creating the file and its folders if need be. Never follows a link at `path` itself. */
  write(path: string, text: string): Promise<void>;
}
