import type { Item, Policy, Verdict } from "@turnwise/core";
import type { Action } from "./action.ts";
import { Disk } from "./disk.ts";
import { actionsOf } from "./item-actions.ts";
import { RuleList } from "./rule-list.ts";
import { checkRuleSet, type Rule, type RuleSet } from "./rule-set.ts";

const DESCRIPTION_LENGTH = 200;

function describeAction(action: Action): string {
  if (action.type === "unclear") return action.what;
  if (action.type === "command") return `the command ${action.args.map(({ text }) => text).join(" ")}`;
  if (action.type === "fetch") return action.url === undefined ? "a web search" : `fetching ${action.url}`;
  return `${action.type === "read" ? "reading" : "writing"} ${action.path.text}`;
}

function describe(subject: Action | Item): string {
  const text =
    "type" in subject
      ? describeAction(subject)
      : subject.kind === "tool"
        ? `the tool ${subject.name}`
        : `a ${subject.kind}`;
  return text.length > DESCRIPTION_LENGTH ? `${text.slice(0, DESCRIPTION_LENGTH)}…` : text;
}

function deniedBy(rule: Rule, subject: Action | Item): Verdict {
  return { deny: `The rule ${JSON.stringify(rule)} denies ${describe(subject)}` };
}

/**
 * Makes a policy of rules. A call is denied if a deny rule matches anything that it does, and allowed if allow rules
 * match all that it does. One that a deny rule might match is never allowed, not by `otherwise` either. Throws
 * `invalid_argument` for a rule that can't be read.
 *
 * @example rules({ allow: [{ command: "npm test" }, { read: "**" }], deny: [{ command: "git push" }] })
 */
export function rules(ruleSet: RuleSet): Policy {
  const { otherwise, ...lists } = checkRuleSet(ruleSet);
  const allow = new RuleList(lists.allow, false);
  const deny = new RuleList(lists.deny, true);

  /** The first thing that no rule allows. */
  async function unlisted(item: Item, actions: Action[], disk: Disk): Promise<Action | Item | undefined> {
    if (allow.naming(item)) return undefined;
    for (const action of actions) if (!(await allow.allows(action, disk))) return action;
    return actions.length > 0 ? undefined : item;
  }

  return async (call): Promise<Verdict> => {
    const { item } = call;
    const named = deny.naming(item);
    if (named) return deniedBy(named, item);
    const disk = new Disk(call);
    const actions = actionsOf(item, call.cwd);
    const found = await deny.denying(actions, disk);
    if (found?.match === "yes") return deniedBy(found.rule, found.action);
    if (found) {
      const reason = `The rule ${JSON.stringify(found.rule)} may apply to ${describe(found.action)}`;
      return otherwise === "deny" ? { deny: reason } : "ask";
    }
    const missing = otherwise === "allow" ? undefined : await unlisted(item, actions, disk);
    if (!missing) return "allow";
    return otherwise === "deny" ? { deny: `No rule allows ${describe(missing)}` } : "ask";
  };
}
