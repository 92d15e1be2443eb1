import type { Probe } from "@turnwise/core/node";
import { agentNamed, knownAgents } from "../agents/catalog.ts";
import { type AgentReport, reportOn } from "../agents/report.ts";
import { EXIT } from "../exit.ts";
import { abortable } from "../signals.ts";
import { count, jsonLine, oneLine, table } from "../view/text.ts";

/** How many models or modes the list of all agents names. */
const SHOWN_CHOICES = 6;

function loginOf({ auth, error }: AgentReport): string {
  if (auth?.loggedIn === undefined) return error ? "failed" : "unknown";
  return auth.loggedIn ? oneLine(auth.method ? `yes (${auth.method})` : "yes", 40) : "no";
}

function choices(label: string, list: Probe["models"] = [], current: string | undefined, limit: number): string[] {
  const names = list.slice(0, limit).map(({ value }) => oneLine(value) + (value === current ? " (default)" : ""));
  const more = list.length > limit ? `, and ${count(list.length - limit, "other")}` : "";
  return names.length > 0 ? [`${label}: ${names.join(", ")}${more}`] : [];
}

function detailsOf(report: AgentReport, limit: number): string {
  const { name, version, tested, newerThanTested, auth, error, models, modes, defaults } = report;
  const trouble = auth?.loggedIn === false ? (auth.hint ?? "It is not logged in.") : error?.message;
  const lines = [
    ...(newerThanTested ? [`${version} is newer than ${tested}, the version that turnwise is tested with`] : []),
    ...(trouble === undefined ? [] : [oneLine(trouble, 500)]),
    ...choices("models", models, defaults?.model, limit),
    ...choices("modes", modes, defaults?.mode, limit),
  ];
  return lines.length > 0 ? `\n${name}\n${lines.map((line) => `  ${line}\n`).join("")}` : "";
}

function rowOf(report: AgentReport): string[] {
  const { name, title, path, version, install } = report;
  if (path === undefined) return [name, title, "not installed", install, ""];
  return [name, title, oneLine(version ?? "installed"), oneLine(path), loginOf(report)];
}

export async function agents(names: string[], flags: { json?: boolean; probe: boolean }): Promise<number> {
  const known = await knownAgents();
  // This throws for a name that no agent has.
  for (const name of names) await agentNamed(name, {});
  const wanted = known.filter(({ name }) => names.length === 0 || names.includes(name));
  const found = await abortable((signal) => Promise.all(wanted.map((agent) => reportOn(agent, flags.probe, signal))));
  if (flags.json) process.stdout.write(jsonLine(found));
  else {
    process.stdout.write(
      table([["AGENT", "", "VERSION", "WHERE, OR HOW TO GET IT", "LOGGED IN"], ...found.map(rowOf)]),
    );
    const limit = names.length > 0 ? Number.POSITIVE_INFINITY : SHOWN_CHOICES;
    process.stdout.write(found.map((report) => detailsOf(report, limit)).join(""));
    if (names.length === 0)
      process.stdout.write("\nAny other ACP agent: turnwise run --agent acp [prompt] -- COMMAND...\n");
  }
  const usable = found.every(({ installed, auth, error }) => installed && !error && auth?.loggedIn !== false);
  return usable || names.length === 0 ? EXIT.success : EXIT.broken;
}
