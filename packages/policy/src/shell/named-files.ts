/** The files and URLs that a command's arguments name, for the deny rules. */
import { type Action, type Arg, type FileAction, type Folders, isLiteral, literal } from "../action.ts";
import { isOption, wordSet } from "./words.ts";

/** These print their arguments, or only look at a file's name. */
const BLIND = wordSet(": [ basename cd dirname echo printf pushd test true");
const SEARCHERS = wordSet("ack ag egrep fgrep grep rg");
const READERS = wordSet(`. 7z awk base32 base64 bat bzip2 cat cmp comm cp cut dd diff expand fmt fold gawk gzip head
  hexdump iconv install join jq less ln more mv nl od paste pr rev rsync scp sed sort source strings tac tail tar uniq xxd
  xz yq zcat zip`);
const RECURSIVE = wordSet("7z chgrp chmod chown cp diff ln mv rm rsync scp tar zip");
const WRITERS = wordSet("chgrp chmod chown dd ln mkdir mv rm rmdir shred tee touch truncate unlink");
const COPIERS = wordSet("cp install rsync scp");

/** The paths that a word may hold: itself, and what follows `--file=`, `-f`, `@` or `HEAD:`. */
function pathsIn(arg: Arg): Arg[] {
  const texts = [arg.text, /^-\w(.+)/s.exec(arg.text)?.[1], /[=@:]([^=@:]+)$/.exec(arg.text)?.[1]];
  return texts.flatMap((text) => (text && !text.startsWith("-") ? [{ ...arg, text }] : []));
}

function writtenBy(name: string, args: Arg[]): Arg[] {
  const has = (option: RegExp): boolean => args.some(({ text }) => option.test(text));
  if (COPIERS.has(name)) return has(/^(-\w*t|--target)/) ? args : args.filter((arg) => !isOption(arg)).slice(-1);
  if (name === "dd") return args.filter(({ text }) => !text.startsWith("if="));
  return WRITERS.has(name) || (name === "sed" && has(/^(-\w*i|--in-place)/)) ? args : [];
}

/** A recursive search that is given no path searches the current folder. */
function searchOfFolder(name: string, args: Arg[], folders: Folders): FileAction[] {
  const recursive =
    !name.endsWith("grep") || args.some(({ text }) => /^(-\w*[rRd]|--(rec|dereference|dir))/.test(text));
  const [, ...unlessFound] = args.filter((arg) => !isOption(arg) && !/^\d+$/.test(arg.text));
  return recursive ? [{ type: "read", path: literal("."), folders, use: "likely", deep: true, unlessFound }] : [];
}

export function namedBy(name: string, [, ...args]: Arg[], folders: Folders): Action[] {
  if (BLIND.has(name)) return [];
  const use = READERS.has(name) || SEARCHERS.has(name) ? "likely" : "named";
  const deep = SEARCHERS.has(name) || (RECURSIVE.has(name) && READERS.has(name));
  const urls = args.filter((arg) => /^https?:\/\//i.test(arg.text));
  const read = args.filter((arg) => use === "likely" || arg.form !== "unknown").flatMap(pathsIn);
  // `git -C DIR` reads its other arguments from there.
  const moved = name === "git" && args[0]?.text === "-C" && args[1] && isLiteral(args[1]) ? args[1].text : undefined;
  const from = moved === undefined ? folders : [...folders, ...within(folders, moved)];
  return [
    ...urls.map(({ text }): Action => ({ type: "fetch", url: text, use: "named" })),
    ...read.map((path): Action => ({ type: "read", path, folders: from, use, deep })),
    ...writtenBy(name, args)
      .flatMap(pathsIn)
      .map((path): Action => ({ type: "write", path, folders, use: "likely", deep: RECURSIVE.has(name) })),
    ...(SEARCHERS.has(name) ? searchOfFolder(name, args, folders) : []),
  ];
}

/** Where `path` leads from each of the folders. It is joined as text, since `..` after a link is not its parent. */
export function within(folders: Folders, path: string): Folders {
  return path.startsWith("/") ? [path] : folders.map((folder) => folder && `${folder}/${path}`);
}
