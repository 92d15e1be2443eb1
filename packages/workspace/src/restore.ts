/** Takes changes back on disk, without destroying anything that they did not write. */
import { shellQuote as q } from "@turnwise/core/kit";
import { type Checkpoint, foldersOf } from "./checkpoints.ts";
import { changedPaths, type PathChange, type Span, type Version } from "./diff.ts";
import type { Repository } from "./repository.ts";
import { fieldsIn, printAll, type Shell } from "./shell.ts";

/** What it takes to go back. */
export interface Plan {
  /** From the file as it is to the file as it was. */
  changes: PathChange[];
  /** The files that someone else has changed. They are in `changes`, and can be overwritten by force. */
  edited: string[];
  /** Files that no checkpoint holds, and that are in the way. */
  obstacles: string[];
}

function same(a: Version, b: Version): boolean {
  return a?.mode === b?.mode && a?.blob === b?.blob;
}

function find(paths: string[], tests: string): string {
  const script = `find "$@" ${tests} -print0 2>/dev/null; :`;
  return paths.length === 0 ? ":" : `${printAll(paths.map((path) => `./${path}`))} | xargs -0 sh -c ${q(script)} sh`;
}

/** The plan that takes back `spans`, which are in order, from the files as they are `now`. */
export async function planUndo(shell: Shell, repository: Repository, spans: Span[], now: Checkpoint): Promise<Plan> {
  const paths = new Map<string, { first: Version; current: Version; edited: boolean }>();
  const skipped = new Set(now.skipped);
  for (const [index, span] of spans.entries()) {
    for (const { path, before, after } of await changedPaths(shell, repository, span)) {
      const known = paths.get(path);
      paths.set(path, { first: known ? known.first : before, current: after, edited: known?.edited ?? false });
    }
    // Whatever changed between two spans is someone else's work, even in a file that was skipped for a while.
    const next = spans[index + 1]?.before ?? now;
    const gap = { before: { ...span.after, skipped: [] }, after: { ...next, skipped: [] } };
    for (const { path, after } of await changedPaths(shell, repository, gap)) {
      const known = paths.get(path);
      if (known) Object.assign(known, { current: after, edited: !same(after, known.first) });
    }
  }
  const differing = [...paths].filter(([path, { first, current }]) => !same(first, current) || skipped.has(path));
  const changes = differing.map(([path, { first, current }]) => ({ path, before: current, after: first }));
  const written = changes.filter(({ after }) => after).map(({ path }) => path);
  const folders = [...new Set(written.flatMap(foldersOf))].filter(
    (folder) => folder.length >= repository.prefix.length,
  );
  const found = await repository.run(shell, `${find(written, "! -type d")}; ${find(folders, "-maxdepth 0 ! -type d")}`);
  const replaced = new Set(changes.filter(({ before }) => before).map(({ path }) => path));
  const inTheWay = fieldsIn(found)
    .map((path) => path.slice(2))
    .filter((path) => !replaced.has(path));
  return {
    changes,
    edited: differing.filter(([, { edited }]) => edited).map(([path]) => path),
    obstacles: [...new Set([...inTheWay, ...changes.map(({ path }) => path).filter((path) => skipped.has(path))])],
  };
}

/** Makes each path what its change's `after` says. */
export async function restore(shell: Shell, repository: Repository, changes: readonly PathChange[]): Promise<void> {
  const removed = changes.filter(({ after }) => !after).map(({ path }) => path);
  const written = changes.flatMap(({ path, after }) => (after ? [{ path, ...after }] : []));
  const emptied = [...new Set(removed.flatMap(foldersOf))].filter(
    (folder) => folder.length >= repository.prefix.length,
  );
  const each = (paths: string[], command: string): string =>
    paths.length === 0 ? ":" : `${printAll(paths.map((path) => `./${path}`))} | xargs -0 ${command}`;
  // Git writes a new file, which must not be readable by more people than the old one was.
  const lacking = async (bit: string): Promise<string[]> => {
    const paths = written.filter(({ mode }) => mode !== "120000").map(({ path }) => path);
    return fieldsIn(await repository.run(shell, find(paths, `-maxdepth 0 -type f ! -perm -${bit}`)));
  };
  const [hiddenFromGroup, hiddenFromOthers] = [await lacking("040"), await lacking("004")];
  await repository.run(
    shell,
    `${each(removed, "rm -f")}
    ${each(
      emptied.sort((a, b) => b.length - a.length),
      "rmdir",
    )} 2>/dev/null || :
    export GIT_INDEX_FILE=$SCRATCH
    ${printAll(written.map(({ mode, blob, path }) => `${mode} ${blob}\t${path}`))} | git update-index -z --index-info
    git checkout-index -af
    ${each(hiddenFromGroup, "chmod g-rwx")}; ${each(hiddenFromOthers, "chmod o-rwx")}`,
  );
}
