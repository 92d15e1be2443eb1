import type { FileChange, Turn } from "@turnwise/core";
import { diffOfHunks } from "@turnwise/core/adapter";
import { type Checkpoint, foldersOf } from "./checkpoints.ts";
import type { Repository } from "./repository.ts";
import { fieldsIn, type Shell } from "./shell.ts";

/** How many skipped files a turn's summary names. */
const NAMED_SKIPS = 100;
const NO_MODE = "000000";

/** What happened to one file, as in a `fileChange` item. A link's diff is that of its target's name. */
export interface FileDiff extends FileChange {
  operation: NonNullable<FileChange["operation"]>;
  /** It has no `diff`. */
  binary?: boolean;
  /** Git's modes, for a link (`120000`), an executable (`100755`), or a change from or to a plain file (`100644`). */
  mode?: { from?: string; to?: string };
}

/** A file's mode and the id of its content. */
export type Version = { mode: string; blob: string } | undefined;

/** One path's change between two checkpoints. */
export interface PathChange {
  path: string;
  before: Version;
  after: Version;
  movedTo?: string;
}

export interface Span {
  before: Checkpoint;
  after: Checkpoint;
}

/** A file that was ignored or skipped on either side is not known there, so it has no change. */
function knownIn({ before, after }: Span): (change: PathChange) => boolean {
  const skipped = new Set([...before.skipped, ...after.skipped]);
  const ignored = new Set(before.ignored);
  const wasIgnored = (path: string): boolean =>
    ignored.has(path) || foldersOf(path).some((each) => ignored.has(`${each}/`));
  return ({ path, movedTo, before: old }) => {
    const added = old ? movedTo : path;
    return !skipped.has(path) && (added === undefined || (!skipped.has(added) && !wasIgnored(added)));
  };
}

/** Reads `--raw -z` from the start of `fields`, and leaves the rest there. */
function takeChanges(fields: string[]): PathChange[] {
  const changes: PathChange[] = [];
  let next = 0;
  while (fields[next]?.startsWith(":")) {
    const [from = "", to = "", old = "", fresh = "", status = ""] = (fields[next++] ?? "").slice(1).split(" ");
    const version = (mode: string, blob: string): Version => (mode === NO_MODE ? undefined : { mode, blob });
    const path = fields[next++] ?? "";
    const movedTo = status.startsWith("R") ? fields[next++] : undefined;
    changes.push({ path, movedTo, before: version(from, old), after: version(to, fresh) });
  }
  fields.splice(0, next);
  return changes;
}

function compare(shell: Shell, repository: Repository, { before, after }: Span, flags: string): Promise<string> {
  return repository.run(shell, `git diff-tree -r -z --raw ${flags} ${before.commit} ${after.commit}`);
}

/** With no moves: a moved file is a deletion and an addition. */
export async function changedPaths(shell: Shell, repository: Repository, span: Span): Promise<PathChange[]> {
  if (span.before.commit === span.after.commit) return [];
  return takeChanges(fieldsIn(await compare(shell, repository, span, "--no-renames"))).filter(knownIn(span));
}

export async function summaryOf(
  shell: Shell,
  repository: Repository,
  span: Span,
): Promise<NonNullable<Turn["changes"]>> {
  const skipped = [...new Set([...span.before.skipped, ...span.after.skipped])].slice(0, NAMED_SKIPS);
  const summary = { files: 0, linesAdded: 0, linesRemoved: 0 };
  const fields =
    span.before.commit === span.after.commit ? [] : fieldsIn(await compare(shell, repository, span, "-M --numstat"));
  const isKnown = knownIn(span);
  let next = 0;
  for (const change of takeChanges(fields)) {
    const [added, removed] = (fields[next] ?? "").split("\t");
    next += change.movedTo === undefined ? 1 : 3;
    if (!isKnown(change)) continue;
    summary.files++;
    summary.linesAdded += Number(added) || 0;
    summary.linesRemoved += Number(removed) || 0;
  }
  return skipped.length > 0 ? { ...summary, skipped: skipped.map((path) => repository.absolute(path)) } : summary;
}

/** `only` keeps the changes that touch one of these paths. */
export async function diffOf(
  shell: Shell,
  repository: Repository,
  span: Span,
  only?: ReadonlySet<string>,
): Promise<FileDiff[]> {
  if (span.before.commit === span.after.commit) return [];
  const output = await compare(shell, repository, span, "-M -p --no-ext-diff --no-textconv");
  const split = output.indexOf("\0\0");
  const patches = output
    .slice(split + 2)
    .split(/(?<=^|\n)diff --git /)
    .slice(1)
    .reverse();
  const isKnown = knownIn(span);
  return takeChanges(fieldsIn(output.slice(0, split + 1))).flatMap((change) => {
    const { path, movedTo, before, after } = change;
    // Between a link and a file, git shows a deletion and an addition.
    const count = before && after && before.mode.slice(0, 2) !== after.mode.slice(0, 2) ? 2 : 1;
    const own = patches.splice(-count).reverse();
    const wanted = !only || only.has(path) || only.has(movedTo ?? path);
    return wanted && isKnown(change) ? [describe(repository, change, own)] : [];
  });
}

function describe(repository: Repository, { path, movedTo, before, after }: PathChange, patches: string[]): FileDiff {
  const absolute = repository.absolute(path);
  const hunks = patches
    .map((patch) => (patch.includes("\n@@ ") ? patch.slice(patch.indexOf("\n@@ ") + 1) : ""))
    .join("");
  const binary = patches.some((patch) => patch.includes("\nBinary files "));
  const special = [before, after].some((version) => version && version.mode !== "100644");
  return {
    path: absolute,
    operation: movedTo !== undefined ? "move" : !before ? "add" : !after ? "delete" : "update",
    ...(movedTo !== undefined && { movedTo: repository.absolute(movedTo) }),
    ...(binary ? { binary } : { diff: diffOfHunks(absolute, []) + hunks }),
    ...(special && { mode: { ...(before && { from: before.mode }), ...(after && { to: after.mode }) } }),
  };
}
