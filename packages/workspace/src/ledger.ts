import { parseJson } from "@turnwise/core/adapter";
import { shellQuote as q } from "@turnwise/core/kit";
import type { Checkpoint } from "./checkpoints.ts";
import type { Repository } from "./repository.ts";
import type { Shell } from "./shell.ts";

/** A turn or an undo, between its two checkpoints. */
export interface Entry {
  id: string;
  before: Checkpoint;
  /** Absent while it is under way. */
  after?: Checkpoint;
  /** Only for an undo: all the turns that are undone after it. */
  undone?: string[];
}

/** The entries of one session, in order. The file is only appended to, and a later line for an id replaces the earlier. */
export class Ledger {
  readonly #entries = new Map<string, Entry>();

  private constructor(private readonly file: string) {}

  static async read(shell: Shell, repository: Repository): Promise<Ledger> {
    const ledger = new Ledger(q(`${repository.path}/ledger.jsonl`));
    for (const line of (await shell.run(`[ ! -f ${ledger.file} ] || cat ${ledger.file}`)).split("\n")) {
      // A line that a crash cut short is no JSON.
      const entry = parseJson(line) as Entry | undefined;
      if (entry) ledger.#entries.set(entry.id, entry);
    }
    return ledger;
  }

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  get(id: string): Entry | undefined {
    return this.#entries.get(id);
  }

  async put(shell: Shell, entry: Entry): Promise<void> {
    await shell.run(`printf '\\n%s' ${q(JSON.stringify(entry))} >>${this.file}`);
    this.#entries.set(entry.id, entry);
  }

  /** Drops the entries from this one on. */
  async cut(shell: Shell, count: number): Promise<void> {
    for (const { id } of this.entries.slice(count)) this.#entries.delete(id);
    const lines = this.entries.map((entry) => JSON.stringify(entry)).join("\n");
    await shell.run(`printf %s ${q(lines)} >${this.file}`);
  }
}
