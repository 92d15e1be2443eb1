/** Picks how a session is shown: `--json`, `--events`, a live tree, or plain lines. */
import type { Diagnostic, Listener, SessionState } from "@turnwise/core";
import { describeUnsent } from "@turnwise/markdown/text";
import type { OutputFlags } from "../flags.ts";
import type { Screen } from "./screen.ts";
import { jsonLine, oneLine } from "./text.ts";
import { printTree } from "./tree.ts";

/** A session being shown as it goes. */
export interface Watch {
  /** Where a person can be asked, if anywhere. */
  screen: Screen | undefined;
  /** Tells the person something that is not part of the session. */
  note(text: string): void;
  close(): void;
}

export function printJson(value: unknown): void {
  process.stdout.write(jsonLine(value));
}

/** With `--events`, the listener that prints them. It must hear the first one too. */
export function eventPrinter({ events }: OutputFlags): Listener | undefined {
  return events ? printJson : undefined;
}

export function warning({ message, line }: Diagnostic): string {
  return `turnwise: warning: ${oneLine(message, 500)}${line ? `: ${oneLine(line, 120)}` : ""}`;
}

/** Shows a session that has no more to come. Its events, if asked for, have been printed. */
export function printFinal(state: SessionState, { json, events }: OutputFlags): void {
  if (json) process.stdout.write(jsonLine(state.snapshot()));
  else if (!events) printTree(state);
  for (const diagnostic of state.snapshot().diagnostics) process.stderr.write(`${warning(diagnostic)}\n`);
  if (state.error && !json && !events)
    process.stderr.write(`The session ended: ${oneLine(state.error.message, 500)}\n`);
}

/** Standard output is for a program to read. */
export function isForPrograms({ json, events, print, schema }: OutputFlags): boolean {
  return Boolean(json || events || print) || schema !== undefined;
}

export async function watch(state: SessionState, flags: OutputFlags): Promise<Watch> {
  const { stdin, stdout, stderr } = process;
  const forPeople = !isForPrograms(flags);
  const drawsTree = forPeople && stdout.isTTY && process.env.TERM !== "dumb";
  const stream = drawsTree ? stdout : stdin.isTTY && stderr.isTTY ? stderr : undefined;
  const screen = stream && new (await import("./screen.ts")).Screen(stream, drawsTree ? state : undefined);
  const note = (text: string): void => (screen ? screen.print(text) : void stderr.write(`${text}\n`));

  for (const diagnostic of state.snapshot().diagnostics) note(warning(diagnostic));
  const stops = [
    state.subscribe((event) => {
      if (event.type === "diagnostic") note(warning(event.diagnostic));
      const unsent = event.type === "prompt.dequeued" && state.unsent.find(({ id }) => id === event.promptId);
      if (unsent && forPeople) note(`turnwise: ${describeUnsent(unsent)}`);
    }),
  ];
  if (forPeople && !drawsTree) stops.push((await import("./plain.ts")).printPlainLines(state));
  return {
    screen,
    note,
    close() {
      for (const stop of stops) stop();
      screen?.close();
      if (flags.json) stdout.write(jsonLine(state.snapshot()));
    },
  };
}
