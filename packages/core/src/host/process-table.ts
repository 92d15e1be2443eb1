import { execFile, execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";

/** A live process. */
export interface ProcessEntry {
  readonly pid: number;
  /** The ids of its parent, its group and its session. */
  readonly relatives: readonly number[];
  /** When it began, on the system's own scale. It tells the process from a later one with the same id. */
  readonly started: number;
}

export type ProcessTable = Map<number, ProcessEntry>;

const LINUX = process.platform === "linux";
const PS = ["-A", "-o", "stat=,pid=,ppid=,pgid=,lstart="];
const PS_OPTIONS = { encoding: "latin1", env: { LC_ALL: "C" }, maxBuffer: 2 ** 26 } as const;
/** Files under /proc that are open at once. */
const BATCH = 32;

/** How often reading the table is cheap enough. */
export const SAMPLE_MS = LINUX ? 100 : 1000;

function tableOf(entries: (ProcessEntry | undefined)[]): ProcessTable {
  return new Map(entries.flatMap((entry) => (entry ? [[entry.pid, entry] as const] : [])));
}

function pidsOf(names: string[]): number[] {
  return names.map(Number).filter((pid) => pid > 0);
}

function fromStat(pid: number, stat: string): ProcessEntry | undefined {
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
  if (fields[0] === "Z" || fields.length < 20) return undefined;
  return { pid, relatives: fields.slice(1, 4).map(Number), started: Number(fields[19]) };
}

function fromPs(line: string): ProcessEntry | undefined {
  const [state, pid, parent, group, ...date] = line.trim().split(/\s+/);
  if (!state || state.startsWith("Z")) return undefined;
  return { pid: Number(pid), relatives: [Number(parent), Number(group)], started: Date.parse(date.join(" ")) || 0 };
}

/** One file of each process. It is empty for one that has ended, or is another user's. */
async function readEach(pids: number[], name: string): Promise<string[]> {
  const texts: string[] = [];
  for (let i = 0; i < pids.length; i += BATCH) {
    const reads = pids.slice(i, i + BATCH).map((pid) => readFile(`/proc/${pid}/${name}`, "latin1").catch(() => ""));
    texts.push(...(await Promise.all(reads)));
  }
  return texts;
}

/** The machine's processes. On Linux, an entry of `known` is not read again. */
export async function readProcessTable(known: ProcessTable): Promise<ProcessTable> {
  try {
    if (!LINUX) return tableOf((await promisify(execFile)("/bin/ps", PS, PS_OPTIONS)).stdout.split("\n").map(fromPs));
    const pids = pidsOf(await readdir("/proc"));
    const added = pids.filter((pid) => !known.has(pid));
    const stats = await readEach(added, "stat");
    return tableOf([...pids.map((pid) => known.get(pid)), ...added.map((pid, i) => fromStat(pid, stats[i] ?? ""))]);
  } catch {
    // With no table, the process group is all that can be reached.
    return new Map();
  }
}

/** For when this process is exiting, and nothing can be awaited. */
export function readProcessTableSync(): ProcessTable {
  const entryOf = (pid: number): ProcessEntry | undefined => {
    try {
      return fromStat(pid, readFileSync(`/proc/${pid}/stat`, "latin1"));
    } catch {
      return undefined;
    }
  };
  try {
    if (LINUX) return tableOf(pidsOf(readdirSync("/proc")).map(entryOf));
    return tableOf(execFileSync("/bin/ps", PS, PS_OPTIONS).split("\n").map(fromPs));
  } catch {
    return new Map();
  }
}

/** Those of the processes that began with this variable in their environment. Only Linux tells. */
export async function withVariable(entries: ProcessEntry[], name: string): Promise<ProcessEntry[]> {
  if (!LINUX) return [];
  const environments = await readEach(
    entries.map(({ pid }) => pid),
    "environ",
  );
  return entries.filter((_, i) => environments[i]?.includes(`${name}=`));
}
