import { readdir, readlink, realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { posix, win32 } from "node:path";
import type { PolicyCall } from "@turnwise/core";
import { type Glob, hasWildcard, mayOverlap } from "./glob.ts";

const MAX_LINKS = 40;
/** How many entries of folders are looked at for one verdict. */
const MAX_ENTRIES = 200_000;

function nothing(): undefined {
  return undefined;
}

/** The files of the machine where the agent runs, for one verdict. Of another machine, only real paths are known. */
export class Disk {
  readonly cwd: string;
  readonly #paths: typeof posix;
  readonly #isLocal: boolean;
  readonly #lookUp: (path: string) => Promise<string | undefined>;
  readonly #known = new Map<string, Promise<string | undefined>>();
  #entries = 0;

  constructor(call: PolicyCall) {
    this.cwd = call.cwd;
    this.#paths = call.cwd.startsWith("/") ? posix : win32;
    this.#isLocal = !call.realpath;
    this.#lookUp = (path) => (call.realpath ? call.realpath(path) : realpath(path).catch(nothing));
  }

  /** `path` as an absolute one, joined as text, since `..` after a link is not the link's parent. */
  absolute(path: string, folder = "."): string {
    if (this.#paths.isAbsolute(path)) return path;
    return `${this.#paths.isAbsolute(folder) ? folder : `${this.cwd}/${folder}`}/${path}`;
  }

  withHome(path: string): string {
    return path.replace(/^~(?=\/|$)/, () => homedir());
  }

  /** The names in a path, with `.` and `..` removed by its text alone. */
  names(path: string): string[] {
    return this.#paths.normalize(path).split(this.#paths.sep).filter(Boolean);
  }

  async exists(path: string): Promise<boolean> {
    return (await this.#realpath(path)) !== undefined;
  }

  /** Where a path may lead: the system follows a link before `..`, and many programs remove the `..` first. */
  async targets(path: string): Promise<string[]> {
    const readings = new Set([path, this.#paths.normalize(path)]);
    return [...new Set(await Promise.all([...readings].map((each) => this.resolve(each))))];
  }

  /** Resolves the links in a path that need not exist. A link to nothing counts, since a write creates its target. */
  async resolve(path: string, links = 0): Promise<string> {
    const real = await this.#realpath(path);
    const { dirname, basename, join, isAbsolute } = this.#paths;
    if (real !== undefined || dirname(path) === path) return real ?? path;
    const parent = await this.resolve(dirname(path), links);
    const joined = join(parent, basename(path));
    const link = this.#isLocal && links < MAX_LINKS ? await readlink(joined).catch(nothing) : undefined;
    if (link === undefined) return (await this.#realpath(joined)) ?? joined;
    return this.resolve(isAbsolute(link) ? link : `${parent}/${link}`, links + 1);
  }

  /** The files that a shell's glob may stand for, or `undefined` if they can't be listed. */
  async expand(glob: string): Promise<string[] | undefined> {
    const [root = "", ...names] = glob.split("/");
    let found = [root];
    for (const name of names) {
      const next: string[] = [];
      for (const folder of found) {
        const entries = hasWildcard(name) ? await this.#list(`${folder}/`) : [{ name }];
        if (!entries) return undefined;
        const matching = entries.filter((entry) => entry.name === name || mayOverlap(name, entry.name));
        for (const entry of matching) next.push(`${folder}/${entry.name}`);
      }
      found = next;
    }
    return found;
  }

  /** Whether this may be a folder with a match below it. `glob` has been led as far as the folder. */
  async mayHold(folder: string, glob: Glob): Promise<boolean> {
    if (!glob.goesOn) return false;
    if (!this.#isLocal) return this.exists(`${folder}/.`);
    const waiting = [{ folder, glob }];
    for (const each of waiting) {
      const entries = await this.#list(each.folder);
      if (!entries) return true;
      for (const entry of entries) {
        const next = each.glob.after([entry.name]);
        if (next.matched) return true;
        if (next.goesOn && entry.isDirectory()) waiting.push({ folder: `${each.folder}/${entry.name}`, glob: next });
      }
    }
    return false;
  }

  async #list(folder: string): Promise<{ name: string; isDirectory(): boolean }[] | undefined> {
    if (!this.#isLocal || this.#entries > MAX_ENTRIES) return undefined;
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    this.#entries += entries.length;
    return entries;
  }

  #realpath(path: string): Promise<string | undefined> {
    const real = this.#known.get(path) ?? this.#lookUp(path);
    this.#known.set(path, real);
    return real;
  }
}
