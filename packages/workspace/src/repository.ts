/** A private git repository whose work tree is the session's folder. The user's own repository is only ever read. */
import { posix } from "node:path";
import { shellQuote as q } from "@turnwise/core/kit";
import { fieldsIn, type Shell } from "./shell.ts";

/** These outrank the work tree's own attributes, so that bytes go in and come out as they are. */
const ATTRIBUTES = "* -text !eol -filter -ident -working-tree-encoding !diff";
const CONFIG = `[core]
repositoryformatversion = 0
filemode = true
symlinks = true
autocrlf = false
logallrefupdates = false
looseCompression = 1
[gc]
auto = 0
[user]
name = turnwise
email = turnwise@localhost`;
/** A repository's config can name a program to run, and an agent can write that config. */
export const USER_GIT = "git -c core.fsmonitor=false --no-optional-locks";

export class Repository {
  /** `root` is where the user's ignore rules start, and `prefix` the way from there to `cwd`, with its slash. */
  private constructor(
    readonly path: string,
    readonly cwd: string,
    readonly root: string,
    readonly prefix: string,
    readonly isInRepository: boolean,
  ) {}

  /** Makes the repository at `path`, unless it is there. */
  static async open(shell: Shell, path: string, cwd: string, dataFolder: string): Promise<Repository> {
    const [top = "", exclude = "", global = ""] = fieldsIn(
      await shell.run(`cd ${q(cwd)}; git --version >/dev/null
        if top=$(${USER_GIT} rev-parse --show-toplevel 2>/dev/null) && ! ${USER_GIT} check-ignore -q .
        then printf '%s\\0' "$top" "$(${USER_GIT} rev-parse --git-path info/exclude)"
        else printf '\\0\\0'; fi
        printf '%s\\0' "$(${USER_GIT} config --path core.excludesFile || echo "\${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore")"`),
    );
    const inside = top !== "" && `${cwd}/`.startsWith(`${top}/`);
    const root = inside ? top : cwd;
    const rules = [global, inside ? exclude : ""].filter(Boolean).map((file) => q(posix.resolve(cwd, file)));
    const own = posix.relative(root, dataFolder);
    const ownRule = own.startsWith("..") ? "" : `/${own.replace(/[\\*?[\] !#]/g, "\\$&")}/`;
    await shell.run(`umask 077; mkdir -p ${q(path)}; cd ${q(path)}; mkdir -p objects refs info
      echo 'ref: refs/heads/base' >HEAD.$$; printf '%s\\n' ${q(CONFIG)} >config.$$; echo ${q(ATTRIBUTES)} >info/attributes.$$
      { for f in ${rules.join(" ")}; do cat "$f" 2>/dev/null || :; echo; done; printf '%s\\n' ${q(ownRule)}; } >info/exclude.$$
      for f in HEAD config info/attributes info/exclude; do mv -f $f.$$ $f; done`);
    return new Repository(path, cwd, root, root === cwd ? "" : `${posix.relative(root, cwd)}/`, inside);
  }

  /** Runs a script in `root`, in which `git` means this repository and `$SCRATCH` is a free name for an index. */
  run(shell: Shell, script: string): Promise<string> {
    return shell.run(`cd ${q(this.root)}
      export GIT_DIR=${q(this.path)} GIT_WORK_TREE=${q(this.root)} GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
      export GIT_LITERAL_PATHSPECS=1 GIT_OPTIONAL_LOCKS=0 XDG_CONFIG_HOME=/dev/null; unset GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS
      SCRATCH=$GIT_DIR/index.$$; rm -f "$SCRATCH" "$SCRATCH.lock"; trap 'rm -f "$SCRATCH"' EXIT
      ${script}`);
  }

  /** For a path as git gives it. */
  absolute(path: string): string {
    return posix.join(this.root, path);
  }
}
