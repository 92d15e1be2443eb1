import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** A live process, and the ids of its parent, its group and its session. */
export type ProcessTable = Map<number, number[]>;

/** How often reading the table is cheap enough. */
export const SAMPLE_MS = process.platform === "linux" ? 100 : 2000;

/** The machine's processes. On Linux, an entry of `known` is not read again. */
export function readProcessTable(known: ProcessTable): ProcessTable {
  try {
    return process.platform === "linux" ? fromProc(known) : fromPs();
  } catch {
    // With no table, the process group is all that can be reached.
    return new Map();
  }
}

function fromProc(known: ProcessTable): ProcessTable {
  const table: ProcessTable = new Map();
  for (const name of readdirSync("/proc")) {
    const pid = Number(name);
    const relatives = pid > 0 ? (known.get(pid) ?? readStat(pid)) : undefined;
    if (relatives) table.set(pid, relatives);
  }
  return table;
}

function readStat(pid: number): number[] | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const [state, ...relatives] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 4);
    return state === "Z" ? undefined : relatives.map(Number);
  } catch {
    // It ended after the listing.
    return undefined;
  }
}

function fromPs(): ProcessTable {
  const table: ProcessTable = new Map();
  const listing = execFileSync("/bin/ps", ["-A", "-o", "stat=,pid=,ppid=,pgid="], { encoding: "latin1" });
  for (const line of listing.trim().split("\n")) {
    const [state = "", pid, ...relatives] = line.trim().split(/\s+/);
    if (!state.startsWith("Z")) table.set(Number(pid), relatives.map(Number));
  }
  return table;
}
