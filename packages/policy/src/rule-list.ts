import type { Item } from "@turnwise/core";
import type { Action, CommandAction, Match } from "./action.ts";
import { CommandRule } from "./command-rule.ts";
import type { Disk } from "./disk.ts";
import { FetchRule } from "./fetch-rule.ts";
import { FileRule } from "./file-rule.ts";
import { nameMatcher } from "./glob.ts";
import type { Rule } from "./rule-set.ts";
import { programName } from "./shell/words.ts";

/** A rule, ready to be applied to what it speaks of. */
type Entry = { rule: Rule } & (
  | { type: "command"; test: CommandRule }
  | { type: "read" | "write"; test: FileRule }
  | { type: "fetch"; test: FetchRule }
  | { type: "item"; test(item: Item): boolean }
);

function entryOf(rule: Rule, isDeny: boolean): Entry {
  if ("command" in rule) return { rule, type: "command", test: new CommandRule(rule.command) };
  if ("read" in rule) return { rule, type: "read", test: new FileRule(rule.read, isDeny) };
  if ("write" in rule) return { rule, type: "write", test: new FileRule(rule.write, isDeny) };
  if ("fetch" in rule) return { rule, type: "fetch", test: new FetchRule(rule.fetch, isDeny) };
  if ("subagent" in rule) {
    const isType = nameMatcher(rule.subagent);
    return { rule, type: "item", test: (item) => item.kind === "subagent" && isType(item.agentType ?? "") };
  }
  const [isTool, isServer] = [nameMatcher(rule.tool), nameMatcher(rule.server ?? "*")];
  return {
    rule,
    type: "item",
    test: (item) => item.kind === "tool" && isTool(item.name) && isServer(item.server ?? ""),
  };
}

/** The name of a command's program, and where that is a path, the names of what it links to. */
async function namesOf({ args, folders }: CommandAction, disk: Disk): Promise<string[]> {
  const program = args[0]?.text ?? "";
  const isPath = program.includes("/") && program.length < 4096;
  const targets = isPath ? folders.map((folder) => disk.resolve(disk.absolute(program, folder))) : [];
  return [program, ...(await Promise.all(targets))].map(programName);
}

async function matchOf(entry: Entry, action: Action, disk: Disk): Promise<Match> {
  if (action.type === "unclear") return action.mayHide ? "maybe" : "no";
  if (entry.type === "command" && action.type === "command") {
    return entry.test.denies(action.args, await namesOf(action, disk));
  }
  if (entry.type === "fetch" && action.type === "fetch") return entry.test.match(action.url);
  const isFile = "path" in action && entry.type === action.type;
  return isFile && entry.test instanceof FileRule ? entry.test.denies(action, disk) : "no";
}

/** The rules that allow, or those that deny. */
export class RuleList {
  readonly #entries: Entry[];

  constructor(rules: readonly Rule[], isDeny: boolean) {
    this.#entries = rules.map((rule) => entryOf(rule, isDeny));
  }

  /** The first rule that names this tool or subagent. */
  naming(item: Item): Rule | undefined {
    return this.#entries.find((entry) => entry.type === "item" && entry.test(item))?.rule;
  }

  async allows(action: Action, disk: Disk): Promise<boolean> {
    const entries = this.#entries;
    if (action.type === "unclear") return false;
    if (action.type === "command")
      return entries.some((entry) => entry.type === "command" && entry.test.allows(action));
    if (action.use !== "certain") return true;
    if (action.type === "fetch") {
      return entries.some((entry) => entry.type === "fetch" && entry.test.match(action.url) === "yes");
    }
    const rules = entries.flatMap(({ type, test }) => (type === action.type && test instanceof FileRule ? [test] : []));
    return FileRule.allow(rules, action, disk);
  }

  /** The first rule that denies one of the actions, or else the first that may. */
  async denying(actions: Action[], disk: Disk): Promise<{ rule: Rule; action: Action; match: Match } | undefined> {
    let doubt: { rule: Rule; action: Action; match: Match } | undefined;
    for (const action of actions) {
      for (const entry of this.#entries) {
        const match = await matchOf(entry, action, disk);
        if (match === "yes") return { rule: entry.rule, action, match };
        if (match === "maybe") doubt ??= { rule: entry.rule, action, match };
      }
    }
    return doubt;
  }
}
