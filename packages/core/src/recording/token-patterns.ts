/** Vendors' tokens, by secretlint's patterns. */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";

/** The part of secretlint's rule interface that its rules for tokens use. */
interface Rule {
  meta: { id: string };
  create(
    context: { createTranslator(): () => string; report(finding: { range: [number, number] }): void },
    options: object,
  ): { file?(source: { content: string }): void };
}

/** These read files or comments, or need more than one word. */
const NOT_FOR_TOKENS = /-(?:gcp|privatekey|filter-comments|npm|aws|basicauth|database-connection-string)$/;

let found: [number, number][] = [];
let checks: ReturnType<Rule["create"]>[] | undefined;

/** Where a word holds a token. Keep it short, since the patterns are not written for long text. */
export function tokensIn(word: string): [start: number, end: number][] {
  checks ??= (rules as unknown as Rule[])
    .filter(({ meta }) => !NOT_FOR_TOKENS.test(meta.id))
    .map((rule) => rule.create({ createTranslator: () => () => "", report: ({ range }) => found.push(range) }, {}));
  found = [];
  for (const check of checks) check.file?.({ content: word });
  return found;
}
