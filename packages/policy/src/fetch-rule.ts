import { unescape as percentDecode } from "node:querystring";
import type { Match } from "./action.ts";
import { Glob, nameMatcher } from "./glob.ts";
import { invalidRule } from "./rule-set.ts";

const PATTERN = /^(?:(https?):\/\/)?(\[[\da-f:]+\]|[^/:@?#\s]+)(?::(\d+|\*))?(\/.*)?$/i;

function namesOf(path: string): string[] {
  return path.split("/").filter(Boolean);
}

/** A `fetch` rule. One that denies holds for every scheme, and for every port unless it names one. */
export class FetchRule {
  readonly #isAny: boolean;
  readonly #matches: (url: URL) => boolean;

  constructor(pattern: string, isDeny: boolean) {
    const [, scheme, host = "", port, path = "/**"] =
      PATTERN.exec(pattern) ??
      invalidRule({ fetch: pattern }, "give a host or a URL, such as https://example.com/docs/**");
    const isHost = host.startsWith("[") ? (name: string): boolean => name === host : nameMatcher(host, true);
    const paths = Glob.of([], namesOf(path), isDeny);
    this.#isAny = /^\*\*?$/.test(pattern);
    this.#matches = ({ protocol, hostname, port: given, pathname }) => {
      const usual = protocol === "https:" ? "443" : "80";
      const isScheme = isDeny || (scheme ? protocol === `${scheme.toLowerCase()}:` : /^https?:$/.test(protocol));
      const isPort = port === undefined ? isDeny || this.#isAny || !given : port === "*" || port === (given || usual);
      const names = namesOf(isDeny ? percentDecode(pathname) : pathname);
      return isScheme && isPort && isHost(hostname.replace(/\.$/, "")) && paths.after(names).matched;
    };
  }

  /** No `url` is a web search. Parsers disagree about the host of a URL with a backslash, a space or a user. */
  match(url: string | undefined): Match {
    if (url === undefined) return this.#isAny ? "yes" : "no";
    if (!URL.canParse(url) || /^[^/]*\/\/[^/?#]*[\\\s@]/.test(url)) return "maybe";
    return this.#matches(new URL(url)) ? "yes" : "no";
  }
}
