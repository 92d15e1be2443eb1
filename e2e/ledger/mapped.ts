/** Two ways to learn from an adapter itself whether it maps a value. */
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Adapter } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";
import ts from "typescript";

/** A value that no agent publishes. */
export const MADE_UP = "madeUpByTheLedger";

/** A message from the agent, or with `$in` around it, one from the host. */
export type Line = object | { $in: object };

/** What a fresh decoder reports for the last of these lines. A throw counts as a diagnostic, as in a session. */
export function factsFor(adapter: Adapter, lines: Line[]): Fact[] {
  const facts: Fact[] = [];
  const report = (fact: Fact): void => void facts.push(fact);
  const decoder = adapter.createDecoder({ cwd: "/project", options: {}, folders: [], report, write() {}, serve() {} });
  for (const [t, line] of lines.entries()) {
    facts.length = 0;
    try {
      if ("$in" in line) decoder.decode({ t, ch: "in", line: JSON.stringify(line.$in) });
      else decoder.decode({ t, ch: "out", line: JSON.stringify(line) });
    } catch (error) {
      if (t < lines.length - 1) throw error;
      report({ type: "diagnostic", code: "malformed_message", message: String(error) });
    }
  }
  return facts;
}

/**
 * Mapped means that the decoder reports something for the last line, and not what it reports for a made-up value. A
 * complaint about a missing field counts, so a line needs little more than its discriminant.
 */
export function decodedBy(adapter: Adapter, linesWith: (value: string) => Line[]): (value: string) => boolean {
  const reported = (value: string): string => JSON.stringify(factsFor(adapter, linesWith(value)));
  return (value) => {
    const facts = reported(value);
    return facts !== "[]" && facts !== reported(MADE_UP).replaceAll(MADE_UP, value);
  };
}

/**
 * Mapped means that the code in these files or folders names the value: as a `case`, in a comparison, or as a key of a
 * table. A bare list, such as one of messages to pass over, doesn't count. For values that report nothing by themselves.
 */
export function namedIn(...paths: string[]): (value: string) => boolean {
  const names = new Set<string>();
  function visit(node: ts.Node): void {
    const { parent } = node;
    if (ts.isStringLiteral(node) && (ts.isCaseClause(parent) || ts.isBinaryExpression(parent))) names.add(node.text);
    if (
      (ts.isStringLiteral(node) || ts.isIdentifier(node)) &&
      ts.isObjectLiteralElement(parent) &&
      parent.name === node
    ) {
      names.add(node.text);
    }
    ts.forEachChild(node, visit);
  }
  for (const path of paths.map((each) => resolve(import.meta.dirname, "../..", each))) {
    const files = path.endsWith(".ts")
      ? [path]
      : readdirSync(path, { recursive: true, encoding: "utf8" }).map((file) => join(path, file));
    for (const file of files.filter((each) => each.endsWith(".ts"))) {
      ts.forEachChild(ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true), visit);
    }
  }
  return (value) => names.has(value);
}
