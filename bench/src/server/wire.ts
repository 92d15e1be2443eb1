/** What the load and the contenders agree on. */
import type { Readable } from "node:stream";

export const TOKEN = "a-token-for-benchmarks";

/** A contender's one argument. */
export interface Job {
  /** The server with a SQLite store on disk or in memory, or the bare relay. */
  name: "disk" | "memory" | "relay";
  /** Where it reaches the agents. Each connection is one agent. */
  agentPort: number;
  sessions: number;
  folder: string;
}

export interface Usage {
  cpuMs: number;
  heapBytes: number;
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
