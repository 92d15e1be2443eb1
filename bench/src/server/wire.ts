/** What the load and the contenders agree on. */
import { connect, type Socket } from "node:net";
import type { Readable } from "node:stream";

export const TOKEN = "a-token-for-benchmarks";

/** A contender's one argument. */
export interface Job {
  /**
   * The server with a SQLite store: on `disk`, in `memory`, or on disk and `busy` with searches, forks and deletions.
   * Or with no store: the bare `relay`, the relay that has `synced` each batch, or `unstored` sessions.
   */
  name: "disk" | "memory" | "busy" | "relay" | "synced" | "unstored";
  /** Where it reaches the agents. Each connection is one agent. */
  agentPort: number;
  sessions: number;
  folder: string;
}

export interface Usage {
  cpuMs: number;
  heapBytes: number;
  /** Asked twice: the p99 of the event loop's delay in between. It includes the 1 ms between samples. */
  loopDelayMs: number;
}

export function dial(port: number): Socket {
  return connect({ port, host: "127.0.0.1", noDelay: true }).setEncoding("utf8");
}

/** Calls `listener` with the whole pieces of each read. */
export function split(source: Readable, separator: string, listener: (pieces: string[]) => void): void {
  let rest = "";
  source.on("data", (text: string) => {
    const pieces = (rest + text).split(separator);
    rest = pieces.pop() ?? "";
    listener(pieces);
  });
}
