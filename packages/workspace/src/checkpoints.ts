/**
 * Takes checkpoints. The repository's index holds a base, and is rewritten only now and then. A checkpoint is that base
 * with the few files that `git status` finds different, so it costs little more than that one command.
 */
import { shellQuote as q } from "@turnwise/core/kit";
import { type Repository, USER_GIT } from "./repository.ts";
import { fieldsIn, printAll, type Shell } from "./shell.ts";

/** Past this many files that differ from the base, or checkpoints on it, the base is made anew. */
const REBASE = { files: 200, checkpoints: 25 };
/** Git compares a file's times in whole seconds, so an edit within this time of the last can't be told from it. */
const CLOCK_SECONDS = 2;
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/** The files at one moment. Paths start at the repository's root, and a folder's ends in a slash. */
export interface Checkpoint {
  commit: string;
  /** What git's rules ignored. It existed, and is not in the commit. */
  ignored: string[];
  /** The files that are too large, can't be read, or have a name that is not UTF-8. */
  skipped: string[];
}

interface Scan {
  present: Set<string>;
  deleted: Set<string>;
  ignored: string[];
}

export class Checkpoints {
  #base: string | undefined;
  #age = 0;
  /** When the base's recent files can be trusted by their times, if it has many. */
  #rebaseAt = Number.POSITIVE_INFINITY;
  /** The files that the last checkpoint had beside the base. They stay tracked if they become ignored. */
  #added: string[] = [];
  #last: { changes: string; commit: string } | undefined;

  constructor(
    private readonly repository: Repository,
    private readonly maxFileBytes: number,
  ) {}

  async take(shell: Shell): Promise<Checkpoint> {
    const base = this.#base;
    const { present, deleted, ignored } = await this.#scan(shell);
    const { kept, skipped } = await this.#sort(shell, present);
    const stale = ++this.#age > REBASE.checkpoints || Date.now() > this.#rebaseAt;
    // A file that is now skipped keeps its last entry, and is left out of every diff.
    const rebase = !base || stale || kept.length + deleted.size > REBASE.files;
    const commit = await (rebase
      ? this.#rebase(shell, kept, [...deleted])
      : this.#overlay(shell, base, kept, [...deleted]));
    this.#added = rebase ? [] : kept;
    return { commit, ignored, skipped };
  }

  async #scan(shell: Shell): Promise<Scan> {
    const { repository } = this;
    const opened = new Set<string>();
    const forced = this.#base ? [] : await this.#trackedThoughIgnored(shell);
    for (;;) {
      const scan: Scan = { present: new Set([...this.#added, ...forced]), deleted: new Set(), ignored: [] };
      const nested: string[] = [];
      const status = `git status --porcelain -z --no-renames -uall --ignored=matching -- ${q(repository.prefix || ".")}`;
      for (const entry of fieldsIn(await repository.run(shell, status))) {
        const path = entry.slice(3);
        if (entry[1] === "!") scan.ignored.push(path);
        else if (entry[1] === "D") scan.deleted.add(path);
        else if (path.endsWith("/")) nested.push(path);
        else if (entry[1] !== " ") scan.present.add(path);
      }
      for (const path of scan.deleted) scan.present.delete(path);
      scan.ignored = scan.ignored.filter((path) => !scan.present.has(path));
      const closed = nested.filter((path) => !opened.has(path));
      if (closed.length === 0) return scan;
      // Git doesn't look into a nested repository or submodule, unless the index already has a file of it.
      for (const path of closed) opened.add(path);
      const entries = closed.map((path) => `100644 ${EMPTY_BLOB}\t${path}.turnwise-placeholder`);
      await this.#editIndex(shell, `${printAll(entries)} | git update-index -z --replace --index-info`);
    }
  }

  async #trackedThoughIgnored(shell: Shell): Promise<string[]> {
    const { isInRepository, cwd } = this.repository;
    if (!isInRepository) return [];
    return fieldsIn(await shell.run(`cd ${q(cwd)}; ${USER_GIT} ls-files -z --full-name -ci --exclude-standard`));
  }

  /** Tells the files that can be kept from those to skip. What is in neither list is gone, or no file. */
  async #sort(shell: Shell, paths: Set<string>): Promise<{ kept: string[]; skipped: string[] }> {
    const unnamed = [...paths].filter((path) => path.includes("\uFFFD"));
    const named = [...paths].filter((path) => !path.includes("\uFFFD"));
    if (named.length === 0) return { kept: [], skipped: unnamed };
    const fits = `-perm -400 -size -${this.maxFileBytes + 1}c`;
    const find = `find "$@" -maxdepth 0 \\( -type l -o -type f ${fits} \\) -print0 -o -type f -exec printf "!%s\\0" {} + 2>/dev/null; :`;
    const found = fieldsIn(
      await this.repository.run(shell, `${printAll(named.map((path) => `./${path}`))} | xargs -0 sh -c ${q(find)} sh`),
    );
    const after = (start: string): string[] =>
      found.filter((path) => path.startsWith(start)).map((path) => path.slice(start.length));
    const files = new Set(after("./"));
    // A file behind a link is not in this folder.
    const kept = [...files].filter((path) => !foldersOf(path).some((folder) => files.has(folder)));
    return { kept, skipped: [...after("!./"), ...unnamed].sort() };
  }

  async #overlay(shell: Shell, base: string, kept: string[], deleted: string[]): Promise<string> {
    const { repository } = this;
    const hash = `export GIT_INDEX_FILE=$SCRATCH; ${printAll(kept)} | git update-index --add --remove -z --stdin; git ls-files -sz`;
    const entries = kept.length > 0 ? fieldsIn(await repository.run(shell, hash)) : [];
    const quoted = (path: string): string => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    const changes = [
      ...deleted.map((path) => `D ${quoted(path)}\n`),
      ...entries.map((entry) => `M ${entry.slice(0, 47)} ${quoted(entry.slice(entry.indexOf("\t") + 1))}\n`),
    ].join("");
    if (changes === "") return base;
    if (changes === this.#last?.changes) return this.#last.commit;
    const stream = `commit refs/last\nmark :1\ncommitter turnwise <turnwise@localhost> 0 +0000\ndata 0\nfrom ${base}\n${changes}\nget-mark :1\n`;
    const write = `printf %s ${q(stream)} | git -c fastimport.unpackLimit=0 fast-import --quiet --force`;
    this.#last = { changes, commit: (await repository.run(shell, write)).trim() };
    return this.#last.commit;
  }

  async #rebase(shell: Shell, kept: string[], deleted: string[]): Promise<string> {
    this.#base = this.#last = undefined;
    const [now = "", listing = ""] = (
      await this.repository.run(
        shell,
        `date +%s; echo; export GIT_INDEX_FILE=$SCRATCH.next; rm -f "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock"
        [ ! -f "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$GIT_INDEX_FILE"
        ${printAll(deleted)} | git update-index --force-remove -z --stdin
        ${printAll(kept)} | git update-index --add --remove --replace -z --stdin
        git update-index -q --refresh || :; git ls-files -sz --debug`,
      )
    ).split(/(?<=^\d+)\n\n/);
    // An entry with no times is compared by its content.
    const recent = [...listing.matchAll(/(\d{6} [0-9a-f]{40} 0\t[^\0]*)\0 {2}ctime: (\d+)/g)]
      .filter(([, , changedAt]) => Number(changedAt) >= Number(now) - CLOCK_SECONDS)
      .map(([, entry = ""]) => entry);
    const commit = await this.repository.run(
      shell,
      `export GIT_INDEX_FILE=$SCRATCH.next
      ${printAll(recent.map((entry) => `0 ${EMPTY_BLOB}${entry.slice(49)}`).concat(recent))} | git update-index -z --index-info
      commit=$(git commit-tree -m base "$(git write-tree)"); [ -f "$GIT_INDEX_FILE" ] || git read-tree --empty
      mv -f "$GIT_INDEX_FILE" "$GIT_DIR/index"; mkdir -p "$GIT_DIR/refs/heads"; echo "$commit" | tee "$GIT_DIR/refs/heads/base"`,
    );
    this.#age = 0;
    this.#rebaseAt = recent.length > REBASE.files ? Date.now() + (CLOCK_SECONDS + 1) * 1000 : Number.POSITIVE_INFINITY;
    this.#base = commit.trim();
    return this.#base;
  }

  /** The index is replaced whole, so one that is cut short leaves no lock behind. */
  async #editIndex(shell: Shell, script: string): Promise<void> {
    await this.repository.run(
      shell,
      `export GIT_INDEX_FILE=$SCRATCH; [ ! -f "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$SCRATCH"
      ${script}; mv -f "$SCRATCH" "$GIT_DIR/index"`,
    );
  }
}

/** The folders that a path lies in, the deepest first. */
export function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) folders.push(path.slice(0, end));
  return folders;
}
