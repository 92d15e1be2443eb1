import { stripVTControlCharacters } from "node:util";
import type { JsonTestResults } from "vitest/reporters";

/** What became of one agent. */
export interface Finding {
  agent: string;
  pinned: string;
  /** Absent if the registry didn't tell. */
  newest?: string;
  /** Its tests' results, or why there are none. */
  results: JsonTestResults | string;
}

const MAX_LINES = 40;

/** Each failure with its message. A file that could not load is one too. */
export function failuresOf({ results }: Finding): string[] {
  if (typeof results === "string") return [];
  return results.testResults.flatMap(({ name, message, assertionResults }) => [
    ...(message ? [`${name}\n${message}`] : []),
    ...assertionResults
      .filter(({ status }) => status === "failed")
      .map(({ fullName, failureMessages }) => `${fullName}\n${failureMessages?.[0]?.split("\n    at ")[0]}`),
  ]);
}

/** An indented block, in which nothing is read as Markdown. */
function quoted(text: string): string {
  const lines = stripVTControlCharacters(text)
    .trim()
    .split(/\r\n?|\n/);
  const cut = lines.length > MAX_LINES ? [`(${lines.length - MAX_LINES} more lines)`] : [];
  return [...lines.slice(0, MAX_LINES), ...cut].map((line) => `    ${line}`).join("\n");
}

/** The report, as Markdown. */
export function reportOf(findings: Finding[]): string {
  const rows = findings.map((finding) => {
    const { agent, pinned, newest = "unknown", results } = finding;
    const outcome =
      typeof results === "string"
        ? "not checked"
        : `${results.numPassedTests} passed, ${failuresOf(finding).length} failed`;
    return `| ${agent} | ${pinned} | ${newest === pinned ? "the same" : newest} | ${outcome} |`;
  });
  const details = findings.flatMap((finding) => {
    const { agent, results } = finding;
    if (typeof results === "string") return [`## ${agent} was not checked`, quoted(results)];
    const failures = failuresOf(finding);
    return failures.length > 0 ? [`## What changed in ${agent}`, ...failures.map(quoted)] : [];
  });
  const table = ["| Agent | Pinned | Newest | Ledger and scenarios |", "| --- | --- | --- | --- |", ...rows].join("\n");
  return ["# The agents' newest releases", table, ...details].join("\n\n");
}
