import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TurnwiseError } from "@turnwise/core";
import { shellQuote as q } from "@turnwise/core/kit";
import { localHost } from "@turnwise/core/node";
import { dataFolder, folderName, type PlaceOptions } from "./place.ts";
import { USER_GIT } from "./repository.ts";
import { fieldsIn, type Shell, withShell } from "./shell.ts";

/** Git fails when it reads the files of a worktree that another git is still writing or removing. */
const RACE = /commondir|\.lock'|failed to read|could not create directory/;
const ATTEMPTS = 20;

/** Options of {@link createWorktree}. */
export interface WorktreeOptions extends PlaceOptions {
  /** Any folder of the repository. */
  repo: string;
  /** It is made if there is none of this name. */
  branch: string;
  /** Where a new branch starts. The default is the repository's `HEAD`. */
  from?: string;
  /** The default is a folder below `dir`, outside the repository. */
  path?: string;
  /** If the branch has its worktree at that path already, as after a restart, take that one. */
  reuse?: boolean;
}

/** A branch with a folder of its own. Disposing of it removes the folder, unless that would lose work. */
export interface Worktree extends AsyncDisposable {
  readonly path: string;
  readonly branch: string;
  /** Removes the folder and keeps the branch. With uncommitted work it rejects with `conflict`, unless forced. */
  remove(options?: { force?: boolean }): Promise<void>;
}

async function despiteRaces(shell: Shell, script: string): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await shell.run(script);
    } catch (error) {
      if (attempt === ATTEMPTS || !RACE.test(String(error))) throw error;
      await sleep(Math.random() * 20 * attempt);
    }
  }
}

function refusal(code: string, what: string): (cause: Error) => never {
  return (cause) => {
    throw new TurnwiseError(code, `${what}: ${cause.message}`, { cause });
  };
}

/** Gives a task a branch and a folder of its own, so that agents that work at once don't touch each other's files. */
export async function createWorktree(options: WorktreeOptions): Promise<Worktree> {
  const { repo, branch, from = "HEAD", host = localHost, dir, reuse } = options;
  const cwd = await host.realpath(host === localHost ? posix.resolve(repo) : repo);
  if (cwd === undefined) throw new TurnwiseError("invalid_argument", `The folder ${repo} does not exist.`);
  const place = { host, cwd, env: host.env };
  const ref = q(`refs/heads/${branch}`);

  const made = await withShell(place, async (shell) => {
    const common = await shell
      .run('common=$(git rev-parse --git-common-dir); cd "$common"; printf %s "$(pwd -P)"')
      .catch(refusal("invalid_argument", `${repo} is not in a git repository`));
    if (
      branch.startsWith("-") ||
      branch === "HEAD" ||
      (await shell.run(`git check-ref-format ${ref} || echo no`)) !== ""
    ) {
      throw new TurnwiseError("invalid_argument", `${JSON.stringify(branch)} is not a name that a branch can have.`);
    }
    const path = posix.resolve(
      cwd,
      options.path ?? `${dataFolder(dir, host)}/worktrees/${folderName(common)}/${folderName(branch)}`,
    );
    const head = await shell.run(`[ ! -f ${q(path)}/.git ] || git -C ${q(path)} symbolic-ref -q HEAD || :`);
    if (reuse && head === `refs/heads/${branch}\n`) return path;
    // The branch is made apart, and with no upstream, so that nothing writes the repository's config.
    const isNew = await despiteRaces(
      shell,
      `git show-ref -q --verify ${ref} || { start=$(git rev-parse --verify --end-of-options ${q(`${from}^{commit}`)}); git update-ref ${ref} "$start" ""; echo new; }`,
    ).catch(refusal("invalid_argument", `Can't start branch ${branch} from ${from}`));
    await despiteRaces(shell, `git worktree add -q ${q(path)} ${q(branch)}`).catch(async (error) => {
      if (isNew) await shell.run(`git branch -qd ${q(branch)} || :`);
      refusal("conflict", `Can't make a worktree for ${branch}`)(error);
    });
    return path;
  });
  const path = (await host.realpath(made)) ?? made;

  async function remove({ force = false } = {}): Promise<void> {
    if ((await host.realpath(path)) === undefined) return;
    await withShell(place, async (shell) => {
      const work = force ? [] : await unsavedWork(shell, path);
      if (work.length > 0) {
        throw new TurnwiseError("conflict", `${path} has work that is on no branch: ${work.slice(0, 20).join(", ")}.`);
      }
      await despiteRaces(shell, `git worktree remove --force ${q(path)}`);
    });
  }

  async function dispose(): Promise<void> {
    await remove().catch((error) => {
      if (!(error instanceof TurnwiseError && error.code === "conflict")) throw error;
    });
  }

  return { path, branch, remove, [Symbol.asyncDispose]: dispose };
}

async function unsavedWork(shell: Shell, path: string): Promise<string[]> {
  const script = `cd ${q(path)}; ${USER_GIT} status --porcelain -z --no-renames -unormal --ignore-submodules=none
    [ -n "$(git for-each-ref --count=1 --contains HEAD)" ] || printf '   commits on a detached HEAD\\0'`;
  return fieldsIn(await shell.run(script)).map((entry) => entry.slice(3));
}
