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
  /**
   * Resolves when the process has ended. Both streams end soon after, even if a descendant holds them. If the link to
   * the process breaks, this or a stream rejects, and the session closes with that cause.
   */
  readonly exited: Promise<Exit>;
  /**
   * Writes to stdin. Does nothing once that is closed. If the link to the process has broken, it may throw, or return a
   * promise that rejects.
   */
  write(text: string): void;
  /** Closes stdin, and lets the process run on. */
  endInput?(): void;
  /**
   * Closes stdin, waits up to `graceMs` for an exit, then ends the process and every descendant. With no grace they
   * are signalled before stdin closes, since a busy agent may take the end of it as leave to go on. Never rejects.
   */
  close(graceMs?: number): Promise<void>;
}

/** Where this process can connect in order to reach a port on a host. */
export interface ForwardedPort {
  readonly hostname: string;
  readonly port: number;
  /** Never rejects. */
  close(): Promise<void>;
}

/** The machine on which an agent runs. Implement it for a container or SSH, and every adapter works there. */
export interface Host {
  /** The environment that the session's `env` is merged over. */
  readonly env: Environment;
  /** Where a session works if it names no folder. Without it, that is this process's working directory. */
  readonly cwd?: string;
  /** Rejects with `agent_not_found` if there is no such program. */
  spawn(spec: ProcessSpec): Promise<HostProcess>;
  /** The path with every link resolved, or `undefined` if nothing is there. */
  realpath(path: string): Promise<string | undefined>;
  /** Up to `length` bytes of a regular file, from `offset`. Empty at its end. */
  read(path: string, offset: number, length: number): Promise<Uint8Array>;
  /** Replaces a file's content, creating the file and its folders if need be. Never follows a link at `path` itself. */
  write(path: string, text: string): Promise<void>;
  /**
   * Streams a regular file's bytes from `offset` as it grows, until `signal` aborts. It waits for a file that is not
   * there yet, and stays with the file that it first opened. Without it, a followed file is polled with `read`.
   */
  follow?(path: string, offset: number, signal: AbortSignal): AsyncIterable<Uint8Array>;
  /** Makes a TCP port of the host's own 127.0.0.1 reachable. Without it, an agent that is a server can't run there. */
  forward?(port: number): Promise<ForwardedPort>;
}
