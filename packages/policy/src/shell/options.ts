import { type Arg, isLiteral, literal } from "../action.ts";
import { isOption, wordSet } from "./words.ts";

/** A program's options, separated by spaces. One that takes a value ends in `=`. */
export type OptionList = string;

export interface Options {
  given: Map<string, Arg | undefined>;
  /** The index of the first argument that is no option. */
  end: number;
}

/** Reads the options after a program's name, as `getopt` does. `undefined` if one is unknown or not literal. */
export function readOptions(args: Arg[], list: OptionList): Options | undefined {
  const known = wordSet(list);
  const given: Options["given"] = new Map();
  let end = 1;
  for (let arg = args[end]; arg && isOption(arg); arg = args[end]) {
    end++;
    if (!isLiteral(arg)) return undefined;
    if (arg.text === "--") break;
    const long = /^(--[^=]+)(?:=(.*))?$/s.exec(arg.text);
    for (let at = 1; at < arg.text.length; at++) {
      const name = long?.[1] ?? `-${arg.text[at]}`;
      const attached = long ? long[2] : arg.text.slice(at + 1) || undefined;
      if (known.has(`${name}=`)) {
        const value = attached === undefined ? args[end++] : literal(attached);
        if (value && !isLiteral(value) && value.form !== "home") return undefined;
        given.set(name, value);
        break;
      }
      if (!known.has(name)) return undefined;
      given.set(name, undefined);
      if (long) break;
    }
  }
  return { given, end };
}
