import type { Environment } from "../contract/host.ts";
import type { AgentOptions } from "../model/options.ts";

const HIDDEN = "[redacted]";
const NEUTRAL_HOME = "/home/user";
/** A shorter value would hit ordinary words. */
const SHORTEST_SECRET = 8;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR_)|COOKIE/i;

/** In a JSON line, a word can also start right after an escape such as `\n`. */
const START = String.raw`(?:(?<![\w-])|(?<=\\[nrt]))`;
const FIELD = "(?:api[_-]?key|(?:access|refresh|auth|id|session)[_-]?token|(?:client[_-]?)?secret|password|email)";

/** None of these matches a quote or half an escape, so a JSON line stays JSON. */
const SHAPES = [
  `${START}(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|AIza|ya29\\.)[\\w-]{16,}`,
  `${START}(?:AKIA|ASIA)[A-Z0-9]{16}`,
  `${START}eyJ[\\w-]{8,}\\.[\\w-]{8,}\\.[\\w-]*`,
  String.raw`(?<=Bearer )[\w.~+/=-]{8,}`,
  String.raw`(?<=Authorization: Basic )[\w+/=]{8,}`,
  String.raw`(?<=://[^\s:/@"\\]{1,64}:)[^\s/@"\\]{1,256}(?=@)`,
  String.raw`(?<=(?:KEY|TOKEN|SECRET|PASSWORD)=)[\w.~+/=-]{8,}`,
  String.raw`(?<=PRIVATE KEY-----)(?:[A-Za-z0-9+/=]|\\+[nr]){32,8192}(?=-----END)`,
].map((source) => new RegExp(source, "g"));
const SECRET_FIELD = new RegExp(String.raw`("${FIELD}\\{0,7}": ?\\{0,7}")[^"\\]+`, "gi");

function secretsOf(env: Environment, { mcpServers = {} }: AgentOptions): string[] {
  const named = Object.entries(env).flatMap(([name, value]) => (SECRET_NAME.test(name) && value) || []);
  const ofServers = Object.values(mcpServers).flatMap((server) =>
    Object.values(("url" in server ? server.headers : server.env) ?? {}),
  );
  return [...named, ...ofServers].filter((value) => value.length >= SHORTEST_SECRET);
}

/** A text as it stands in JSON nested twice, once, and not at all. */
function spellings(text: string): string[] {
  const once = JSON.stringify(text).slice(1, -1);
  return [...new Set([JSON.stringify(once).slice(1, -1), once, text])];
}

function anyOf(texts: string[]): string {
  const longestFirst = texts.toSorted((a, b) => b.length - a.length);
  return longestFirst.map((text) => text.replace(/[^\w]/g, "\\$&")).join("|");
}

/** Makes the function that takes a session's keys, tokens and home path out of a line. */
export function createRedactor(env: Environment, options: AgentOptions, homes: string[]): (text: string) => string {
  const secrets = secretsOf(env, options).flatMap(spellings);
  const rules: [RegExp, string][] = SHAPES.map((shape) => [shape, HIDDEN]);
  if (secrets.length > 0) rules.unshift([new RegExp(anyOf(secrets), "g"), HIDDEN]);
  rules.push([SECRET_FIELD, `$1${HIDDEN}`]);
  const paths = homes.map((home) => home.replace(/[/\\]+$/, "")).filter((home) => home.length > 3);
  if (paths.length > 0) {
    // Agents also name folders after a path, with dashes for all but its letters and digits.
    const slug = (path: string): string => path.replace(/[^A-Za-z0-9]/g, "-");
    rules.push([new RegExp(`${START}(?:${anyOf(paths.flatMap(spellings))})(?![\\w-])`, "g"), NEUTRAL_HOME]);
    rules.push([new RegExp(`(?<=[/\\\\]-?)(?:${anyOf(paths.map(slug))})(?!\\w)`, "g"), slug(NEUTRAL_HOME)]);
  }
  return (text) => rules.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text);
}
