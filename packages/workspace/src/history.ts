import { type Turn, TurnwiseError } from "@turnwise/core";
import type { Undo } from "./changes.ts";
import { type Checkpoint, Checkpoints } from "./checkpoints.ts";
import { changedPaths, diffOf, type FileDiff, type PathChange, type Span, summaryOf } from "./diff.ts";
import { type Entry, Ledger } from "./ledger.ts";
import { folderName } from "./place.ts";
import { Repository } from "./repository.ts";
import { planUndo, restore } from "./restore.ts";
import type { Shell } from "./shell.ts";

const NAMED_CONFLICTS = 20;
export const MAX_FILE_BYTES = 10 * 1024 * 1024;

export interface HistoryPlace {
  /** The session's folder of checkpoints, and the folder that holds all such. */
  folder: string;
  data: string;
  cwd: string;
  maxFileBytes: number;
}

/** The checkpoints of one session in one folder, by turn. One call at a time. */
export class History {
  private constructor(
    private readonly repository: Repository,
    private readonly checkpoints: Checkpoints,
    readonly ledger: Ledger,
  ) {}

  static async open(shell: Shell, { folder, data, cwd, maxFileBytes }: HistoryPlace): Promise<History> {
    const repository = await Repository.open(shell, `${folder}/${folderName(cwd)}`, cwd, data);
    return new History(repository, new Checkpoints(repository, maxFileBytes), await Ledger.read(shell, repository));
  }

  checkpoint(shell: Shell): Promise<Checkpoint> {
    return this.checkpoints.take(shell);
  }

  /** Ends, with the files as they are, an entry that a crash left open. */
  async endOpenEntry(shell: Shell): Promise<void> {
    const last = this.ledger.entries.at(-1);
    if (last && !last.after) await this.ledger.put(shell, { ...last, after: await this.checkpoint(shell) });
  }

  async summary(shell: Shell, { id, before, after = before }: Entry): Promise<NonNullable<Turn["changes"]>> {
    const summary = await summaryOf(shell, this.repository, { before, after });
    return this.undone().includes(id) ? { ...summary, undone: true } : summary;
  }

  /** The turns that are undone, as of the start of this entry or else now. */
  undone(index?: number): string[] {
    return this.ledger.entries.slice(0, index).findLast(({ undone }) => undone)?.undone ?? [];
  }

  /** `running` stands in for the end of an entry that is under way. */
  async diff(shell: Shell, id: string | undefined, running?: Checkpoint): Promise<FileDiff[]> {
    const spanOf = ({ before, after }: Entry): Span => ({ before, after: after ?? running ?? before });
    if (id !== undefined) return diffOf(shell, this.repository, spanOf(this.#entry(id)));
    const spans = this.ledger.entries.map(spanOf);
    const [first, last] = [spans[0], spans.at(-1)];
    if (!first || !last) return [];
    const touched = new Set<string>();
    for (const span of spans)
      for (const { path } of await changedPaths(shell, this.repository, span)) touched.add(path);
    const before = { ...first.before, ignored: [] };
    return diffOf(shell, this.repository, { before, after: last.after }, touched);
  }

  /** `then` runs once the files are back. If it fails, they are put forward again. */
  async undo(shell: Shell, id: string, force: boolean, then?: () => Promise<void>): Promise<Undo> {
    const { repository, ledger } = this;
    await this.endOpenEntry(shell);
    const index = ledger.entries.indexOf(this.#entry(id));
    const entries = ledger.entries.slice(index);
    const spans = entries.map(({ before, after = before }) => ({ before, after }));
    const before = await this.checkpoint(shell);
    const { changes, edited, obstacles } = await planUndo(shell, repository, spans, before);
    this.#refuse(obstacles, "are in the way, and no checkpoint holds them");
    if (!force) this.#refuse(edited, "were changed since by someone else");

    const turns = entries.filter(({ undone }) => !undone).map((entry) => entry.id);
    const entry = {
      id: `undo-${ledger.entries.length + 1}`,
      before,
      undone: [...new Set([...this.undone(index), ...turns])],
    };
    // The entry comes first, so that an undo which is cut short can be undone too.
    await ledger.put(shell, entry);
    try {
      await restore(shell, repository, changes);
      await then?.();
    } catch (error) {
      await restore(shell, repository, changes.map(reversed));
      await ledger.cut(shell, ledger.entries.length - 1);
      throw error;
    }
    // Both halves are done. Without its last checkpoint the entry stays open, and the next one ends it.
    await this.endOpenEntry(shell).catch(() => {});
    const skipped = new Set(spans.flatMap((span) => [...span.before.skipped, ...span.after.skipped]));
    const absolute = (paths: Iterable<string>): string[] =>
      Array.from(paths, (path) => repository.absolute(path)).sort();
    return { id: entry.id, paths: absolute(changes.map(({ path }) => path)), skipped: absolute(skipped) };
  }

  #entry(id: string): Entry {
    const entry = this.ledger.get(id);
    if (entry) return entry;
    throw new TurnwiseError("not_found", `No checkpoint was taken for "${id}". Only tracked root turns have one.`);
  }

  #refuse(paths: string[], why: string): void {
    if (paths.length === 0) return;
    const named = paths.slice(0, NAMED_CONFLICTS).map((path) => JSON.stringify(this.repository.absolute(path)));
    const more = paths.length > named.length ? ` and ${paths.length - named.length} more` : "";
    throw new TurnwiseError("conflict", `Nothing was undone, because these files ${why}: ${named.join(", ")}${more}.`);
  }
}

function reversed({ path, before, after }: PathChange): PathChange {
  return { path, before: after, after: before };
}
