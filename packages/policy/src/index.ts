export type { Rule, RuleSet } from "./rule-set.ts";
export { rules } from "./rules.ts";
