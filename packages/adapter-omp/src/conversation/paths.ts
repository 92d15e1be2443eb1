/** The files and URLs that a call's arguments name, as the agent reads them. A policy decides by these. */
import type { ItemOf } from "@turnwise/core";
import { listOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../wire.ts";
import type { Scope } from "./scope.ts";

/** What it takes to read a path. */
export type PathRules = Pick<Scope, "dialect" | "home">;

const READERS = {
  omp: new Set(["read", "grep", "glob", "ast_grep", "search", "find", "inspect_image"]),
  pi: new Set(["read", "grep", "find", "ls"]),
};

const WEB_URL = /^(?:https?:\/|www\.)/i;
/** OMP's tools also reach devices and stores, such as `xd://` and `local://`, which are not the project's files. */
const OTHER_URL = /^(?!file:)[a-z][a-z0-9+.-]+:\/\//i;
/** What follows a file's name in OMP: lines, a view, or an entry of an archive or a database. */
const SELECTOR = /(?<=..):.*$/s;
/** A glob from its first segment that has a wildcard. */
const WILDCARDS = /(?<=^|\/)[^/]*[*?[{].*$/s;

/** The file that an argument names, or `undefined` if it is a URL of something else. */
export function fileOf(argument: string, { dialect, home }: PathRules): string | undefined {
  let path = argument.replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ");
  if (dialect === "pi") path = path.replace(/^@/, "");
  else
    path = path.replace(/^\[(.+?)(?:#[0-9A-F]{4})?\]$|^"(.+)"$/i, "$1$2").replace(/^:(?=[/~]|\.\.?\/)|^@(?=[/~])/, "");
  if (dialect === "omp" && OTHER_URL.test(path)) return undefined;
  if (/^file:\/\//i.test(path)) return pathOfUrl(path);
  return home === undefined ? path : path.replace(/^~(?=$|[/\\])/, () => home);
}

function pathOfUrl(url: string): string {
  try {
    return decodeURIComponent(new URL(url).pathname);
  } catch {
    return url.slice("file://".length);
  }
}

/** What one of the agent's own tools reads or fetches. `exists` says whether `path` is a file's name as it stands. */
export function sourcesOf(
  name: string,
  args: Fields,
  rules: PathRules,
  exists?: boolean,
): Pick<ItemOf<"tool">, "reads" | "fetches"> {
  const omp = rules.dialect === "omp";
  if (omp && name === "web_search") return { fetches: [] };
  if (omp && name === "fetch" && typeof args.url === "string") return { fetches: [args.url] };
  if (!READERS[rules.dialect].has(name)) return {};
  const given = args.path ?? args.paths ?? args.file_path ?? (name === "read" ? [] : "");
  const entries = (typeof given === "string" ? [given] : listOf(given)).flatMap((each) => stringOf(each) ?? []);
  const reads = new Set<string>();
  const fetches: string[] = [];
  for (const entry of omp && !exists ? entries.flatMap((each) => splitList(each, exists)) : entries) {
    const path = fileOf(entry, rules);
    if (omp && WEB_URL.test(entry)) fetches.push(entry.replace(/^www\./i, "https://$&"));
    else if (path !== undefined) reads.add((omp && !exists ? bare(path, name) : path) || ".");
  }
  return { reads: reads.size > 0 ? [...reads] : undefined, fetches: fetches.length > 0 ? fetches : undefined };
}

/** OMP takes a list with semicolons, and tries commas and spaces too where the whole is no file. */
function splitList(list: string, exists: boolean | undefined): string[] {
  const entries = list.split(";").map((each) => each.trim());
  if (exists === undefined) return entries;
  const words = (entry: string): string[] =>
    entry.split(/[,\s]+(?![^{]{0,255}\}|L?\d+[-+,\d]*(?:$|:))/).filter(Boolean);
  return entries.flatMap((entry) => (WEB_URL.test(entry) ? [entry] : [entry, ...words(entry)]));
}

/** A path without its selector, or the folder below which a glob searches. */
function bare(path: string, tool: string): string {
  const file = path.replace(SELECTOR, "");
  return tool === "read" ? file : file.replace(WILDCARDS, "").replace(/(?<=.)\/$/, "");
}
