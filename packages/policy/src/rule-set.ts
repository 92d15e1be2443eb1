import { TurnwiseError } from "@turnwise/core";
import * as z from "zod";

/** One thing to allow or deny. */
export type Rule =
  /** A program and its first arguments, such as `git diff`. */
  | { command: string }
  /** A glob of files. A relative one is below the session's `cwd`. */
  | { read: string }
  | { write: string }
  /** A host, such as `*.example.com`, with a scheme and a glob of paths if you like. `*` includes web searches. */
  | { fetch: string }
  /** A glob of tool names, and of the MCP server that offers them. The app's own tools have the server `app`. */
  | { tool: string; server?: string }
  /** A glob of the types of subagent that may be started. Their calls are judged one by one all the same. */
  | { subagent: string };

/** What {@link rules} takes. It is plain JSON. */
export interface RuleSet {
  allow?: readonly Rule[];
  /** A deny rule outranks every allow rule. */
  deny?: readonly Rule[];
  /** The verdict on a call that is neither allowed nor denied. The default is `ask`. */
  otherwise?: "ask" | "deny" | "allow";
}

const text = z.string().trim().min(1).max(4096);

const ruleSchema = z.union(
  [
    ...["command", "read", "write", "fetch", "subagent"].map((key) => z.strictObject({ [key]: text })),
    z.strictObject({ tool: text, server: text.optional() }),
  ],
  "A rule has one of the keys command, read, write, fetch, tool and subagent, with text as its value",
);

const ruleSetSchema = z.strictObject({
  allow: z.array(ruleSchema).default([]),
  deny: z.array(ruleSchema).default([]),
  otherwise: z.enum(["ask", "deny", "allow"]).default("ask"),
});

export function checkRuleSet(given: RuleSet): Required<RuleSet> {
  const { data, error } = ruleSetSchema.safeParse(given);
  if (error) throw new TurnwiseError("invalid_argument", `Invalid rules: ${z.prettifyError(error)}`);
  return data as Required<RuleSet>;
}

export function invalidRule(rule: Rule, why: string): never {
  throw new TurnwiseError("invalid_argument", `Invalid rule ${JSON.stringify(rule)}: ${why}.`);
}
