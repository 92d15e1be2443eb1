import { braceExpand } from "minimatch";
import { type Arg, type FileAction, isLiteral, type Match, strongest } from "./action.ts";
import type { Disk } from "./disk.ts";
import { Glob, hasWildcard } from "./glob.ts";

/** No system opens a longer path. */
const MAX_PATH = 4096;
/** A glob that stands for more files than this may stand for any. */
const MAX_EXPANDED = 2000;
/** What these name depends on the process that opens them. */
const PER_PROCESS = /^\/(proc|dev\/(fd|tcp|udp|std\w+))(\/|$)/;

/** The absolute paths that an action's path may be. `undefined` stands for one that can't be known. */
function pathsOf(disk: Disk, { text, form }: Arg, folders: FileAction["folders"]): (string | undefined)[] {
  if (form === "unknown" || text.includes("\0")) return [undefined];
  const path = form === "literal" ? text : disk.withHome(text);
  return folders.map((folder) => {
    const whole = folder === undefined && !path.startsWith("/") ? undefined : disk.absolute(path, folder);
    return whole === undefined || PER_PROCESS.test(`/${disk.names(whole).join("/")}`) ? undefined : whole;
  });
}

/** A `read` or `write` rule. */
export class FileRule {
  /** Each alternative of the glob, split at its first wildcard. */
  readonly #patterns: { folder: string; rest: string[] }[];
  readonly #globs = new WeakMap<Disk, Promise<Glob[]>>();

  constructor(
    pattern: string,
    private readonly isDeny: boolean,
  ) {
    this.#patterns = braceExpand(pattern.replace(/\/$/, "/**").replaceAll("\\", "\\\\")).map((each) => {
      const names = each.split("/");
      const wild = names.findIndex((name) => hasWildcard(name) || name.includes("\\"));
      const rest = wild < 0 ? [] : names.splice(wild).filter(Boolean);
      // A rule that denies a folder denies all that is in it.
      return { folder: names.join("/") || (each.startsWith("/") ? "/" : "."), rest: isDeny ? [...rest, "**"] : rest };
    });
  }

  /** Whether one of the rules allows each place that the action's path may lead to. */
  static async allow(rules: FileRule[], { path, folders }: FileAction, disk: Disk): Promise<boolean> {
    if (!isLiteral(path) || path.text.length > MAX_PATH) return false;
    const globs = (await Promise.all(rules.map((rule) => rule.#globsOn(disk)))).flat();
    for (const each of pathsOf(disk, path, folders)) {
      if (each === undefined) return false;
      const targets = await disk.targets(each);
      if (!targets.every((target) => globs.some((glob) => glob.after(disk.names(target)).matched))) return false;
    }
    return true;
  }

  async denies({ path, folders, use, deep = false, unlessFound = [] }: FileAction, disk: Disk): Promise<Match> {
    if (path.text.length > MAX_PATH) return use === "certain" ? "maybe" : "no";
    for (const other of unlessFound.flatMap((arg) => pathsOf(disk, arg, folders))) {
      if (other !== undefined && (await disk.exists(other))) return "no";
    }
    const unknown = use === "named" ? "no" : "maybe";
    const matches: Match[] = [];
    for (const each of pathsOf(disk, path, folders)) {
      if (each === undefined) matches.push(unknown);
      else if (path.form !== "glob") matches.push(await this.#deniesPath(each, deep, disk));
      else {
        const overlaps = (await this.#globsOn(disk)).some((glob) => glob.after(disk.names(each), true).matched);
        const found = await disk.expand(each);
        const listed = found !== undefined && found.length <= MAX_EXPANDED;
        if (overlaps || !listed) matches.push(unknown);
        // The expansion errs toward too many files, so it proves nothing.
        for (const file of listed ? found : []) {
          if ((await this.#deniesPath(file, deep, disk)) !== "no") return "maybe";
        }
      }
    }
    return strongest(matches);
  }

  async #deniesPath(path: string, deep: boolean, disk: Disk): Promise<Match> {
    const globs = await this.#globsOn(disk);
    const targets = await disk.targets(path);
    const isMatch = (each: string): boolean => globs.some((glob) => glob.after(disk.names(each)).matched);
    if ([path, ...targets].some(isMatch)) return "yes";
    for (const target of deep ? targets : []) {
      for (const glob of globs) if (await disk.mayHold(target, glob.after(disk.names(target)))) return "maybe";
    }
    return "no";
  }

  #globsOn(disk: Disk): Promise<Glob[]> {
    const globs = this.#globs.get(disk) ?? this.#resolve(disk);
    this.#globs.set(disk, globs);
    return globs;
  }

  /** An allow rule follows no link below `cwd`, since a repository could point `src` anywhere. A deny rule follows all. */
  async #resolve(disk: Disk): Promise<Glob[]> {
    const cwd = await disk.resolve(disk.cwd);
    const globs: Glob[] = [];
    for (const { folder, rest } of this.#patterns) {
      const named = disk.withHome(folder);
      const written = disk.absolute(named, cwd);
      const real = this.isDeny || written === named ? await disk.resolve(written) : written;
      const readings = this.isDeny ? [real, written, disk.absolute(named)] : [real];
      for (const each of new Set(readings.map((path) => disk.names(path).join("/")))) {
        globs.push(Glob.of(each.split("/").filter(Boolean), rest, this.isDeny));
      }
    }
    return globs;
  }
}
