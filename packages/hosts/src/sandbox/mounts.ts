import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { TurnwiseError } from "@turnwise/core";

/** A read-only socket still takes connections, and those under /run belong to services that would act for the agent. */
const SERVICES = "/run";
/** What programs need from there: the name servers, and on NixOS the programs themselves. */
const NEEDED = ["/etc/resolv.conf", "/run/current-system"];

type Access = "writable" | "readable" | "hidden";

function absolute(path: string): string {
  return /^~(\/|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(path);
}

/** `undefined` if this user can't get there. */
export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function ancestorsOf(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...ancestorsOf(dirname(path))];
}

/** The rule of the nearest folder that has one decides. */
function accessTo(path: string, rules: Map<string, Access>): Access {
  return [path, ...ancestorsOf(path)].map((each) => rules.get(each)).find(Boolean) ?? "readable";
}

/** What a sandbox may do with each path. */
export class Mounts {
  /** Resolved once, so that a link which the agent makes later can't redirect one. */
  readonly #writable: string[];
  /** Each as it was named, and as it first resolved. */
  readonly #hidden: string[];

  /** `own` is the sandbox's folder, which stays readable wherever it is. */
  constructor(
    writable: readonly string[],
    hidden: readonly string[],
    private readonly own: string,
  ) {
    this.#writable = writable.map((path) => {
      const real = realPathOf(absolute(path));
      if (real !== undefined) return real;
      throw new TurnwiseError("invalid_argument", `The writable path ${path} does not exist.`);
    });
    this.#hidden = hidden.map(absolute).flatMap((path) => [path, realPathOf(path) ?? path]);
    if (this.#hidden.includes("/")) throw new TurnwiseError("invalid_argument", "The root folder can't be hidden.");
  }

  isWritable(path: string): boolean {
    const real = realPathOf(path);
    return real !== undefined && accessTo(real, this.#rules()) === "writable";
  }

  /** Bubblewrap's arguments, for the paths that exist at this moment. */
  args(): string[] {
    const rules = this.#rules();
    // A mount point can't be renamed. If a folder above a rule's path could be, the next process would miss the rule.
    for (const folder of [...rules.keys()].flatMap(ancestorsOf)) {
      if (accessTo(folder, rules) === "writable") rules.set(folder, "writable");
    }
    const args = [rules.get("/") === "writable" ? "--bind" : "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
    rules.delete("/");
    const last: string[] = [];
    for (const [path, access] of [...rules].sort(([a], [b]) => a.length - b.length)) {
      if (access !== "hidden") args.push(access === "writable" ? "--bind" : "--ro-bind", path, path);
      else if (accessTo(dirname(path), rules) === "hidden") continue;
      else if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
        args.push("--tmpfs", path);
        last.push("--remount-ro", path);
      } else args.push("--ro-bind", "/dev/null", path);
    }
    return [...args, ...last];
  }

  #rules(): Map<string, Access> {
    const rules = new Map<string, Access>();
    const existing = (paths: string[]): string[] => paths.flatMap((path) => realPathOf(path) ?? []);
    for (const path of existing([SERVICES])) rules.set(path, "hidden");
    for (const path of [...NEEDED, ...existing(NEEDED)]) {
      if (path.startsWith(`${SERVICES}/`) && realPathOf(path)) rules.set(path, "readable");
    }
    rules.set(this.own, "readable");
    for (const path of this.#writable) if (realPathOf(path) === path) rules.set(path, "writable");
    for (const path of existing(this.#hidden)) rules.set(path, "hidden");
    return rules;
  }
}
