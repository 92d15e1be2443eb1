import type { Item, ItemOf, Snapshot, Thread } from "@turnwise/core";
import * as z from "zod";

const turnTruth = z.looseObject({ origin: z.string().optional(), status: z.string().optional() });

const commandTruth = z.looseObject({
  command: z.string().optional(),
  output: z.string().optional(),
  exitCode: z.number().nullable().optional(),
  status: z.string().optional(),
  commandIncludes: z.string().optional(),
  outputIs: z.string().optional(),
  outputIncludes: z.union([z.string(), z.array(z.string())]).optional(),
  outputEndsWith: z.string().optional(),
});

/** What one thread should hold. A key that is left out is not checked. */
export interface ThreadTruth {
  turns?: z.infer<typeof turnTruth>[];
  /** The assistant's messages, in order. */
  texts?: string[];
  commands?: z.infer<typeof commandTruth>[];
  /** The base names of the files that completed changes touched, in any order. */
  files?: string[];
  /** Fields of each subagent item, along with the truth of its thread. */
  subagents?: (ThreadTruth & Record<string, unknown>)[];
}

/** The right answer for a recording's root thread, as a `NAME.truth.json` holds it. */
export interface Truth extends ThreadTruth {
  about?: string;
  /** The truth of the recording's first `lines` lines, the header included. */
  midway?: ThreadTruth & { lines: number };
}

const threadTruth = {
  about: z.string().optional(),
  turns: z.array(turnTruth).optional(),
  texts: z.array(z.string()).optional(),
  commands: z.array(commandTruth).optional(),
  files: z.array(z.string()).optional(),
  subagents: z.lazy((): z.ZodType<ThreadTruth["subagents"]> => z.array(z.looseObject(threadTruth)).optional()),
};

export const truthSchema: z.ZodType<Truth> = z.strictObject({
  ...threadTruth,
  midway: z.strictObject({ ...threadTruth, lines: z.number().int().min(1) }).optional(),
});

/** One place where a snapshot is not as its truth says. */
export interface Mismatch {
  message: string;
  /** The turn or item that it is about. */
  id?: string;
}

export function brief(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > 240 ? `${text.slice(0, 160)}…${text.slice(-60)}` : text;
}

/** Truth files don't tell CRLF from LF, and leave out trailing line breaks. */
function loose(text: string): string {
  const unix = text.replaceAll("\r\n", "\n");
  let end = unix.length;
  while (unix[end - 1] === "\n") end--;
  return unix.slice(0, end);
}

function agrees(want: unknown, got: unknown): boolean {
  if (typeof want === "string" && typeof got === "string") return loose(want) === loose(got);
  if (typeof want !== "object" || typeof got !== "object" || !want || !got) return want === got;
  if (Array.isArray(want) && want.length !== (got as unknown[]).length) return false;
  return Object.entries(want).every(([key, value]) => agrees(value, Reflect.get(got, key)));
}

class Comparison {
  readonly mismatches: Mismatch[] = [];
  readonly #threads: Map<string, Thread>;

  constructor({ threads }: Snapshot) {
    this.#threads = new Map(threads.map((thread) => [thread.id, thread]));
  }

  thread(truth: ThreadTruth, { turns }: Thread, at: string): void {
    const items = turns.flatMap((turn) => turn.items);
    const ofKind = <Kind extends Item["kind"]>(kind: Kind): ItemOf<Kind>[] =>
      items.filter((item): item is ItemOf<Kind> => item.kind === kind);

    for (const [want, got, path] of this.#pairs(truth.turns, turns, `${at}.turns`, (turn) => turn.status)) {
      this.#fields(want, got, path);
    }
    for (const [want, got, path] of this.#pairs(truth.texts, ofKind("assistant"), `${at}.texts`, (each) => each.text)) {
      this.#expect(agrees(want, got.text), path, want, got.text, got.id);
    }
    for (const pair of this.#pairs(truth.commands, ofKind("command"), `${at}.commands`, (each) => each.command)) {
      this.#command(...pair);
    }
    if (truth.files) {
      const changes = ofKind("fileChange").flatMap((item) => (item.status === "completed" ? item.changes : []));
      const got = [...new Set(changes.map(({ path }) => path.split(/[\\/]/).at(-1)))].sort();
      const want = [...new Set(truth.files)].sort();
      this.#expect(agrees(want, got), `${at}.files`, want, got);
    }
    const children = this.#pairs(truth.subagents, ofKind("subagent"), `${at}.subagents`, (each) => each.description);
    for (const [want, got, path] of children) {
      const own = Object.entries(want).filter(([key]) => !Object.hasOwn(threadTruth, key));
      this.#fields(Object.fromEntries(own), got, path);
      this.thread(want, this.#threads.get(got.threadId) ?? { id: got.threadId, turns: [] }, path);
    }
  }

  /** Lines two lists up, or says that their lengths differ and gives nothing. */
  #pairs<Want, Got extends { id: string }>(
    wants: Want[] | undefined,
    gots: Got[],
    at: string,
    label: (got: Got) => string,
  ): [Want, Got, string][] {
    if (!wants) return [];
    if (wants.length === gots.length) return wants.map((want, index) => [want, gots[index] as Got, `${at}[${index}]`]);
    const message = `${at}: expected ${wants.length}, found ${gots.length}: ${brief(gots.map(label))}`;
    this.mismatches.push({ message, id: gots.at(-1)?.id });
    return [];
  }

  #command(want: z.infer<typeof commandTruth>, got: ItemOf<"command">, at: string): void {
    const { commandIncludes, outputIs, outputIncludes, outputEndsWith, ...fields } = want;
    const { id, command, output } = got;
    this.#fields(fields, got, at);
    this.#expect(command.includes(commandIncludes ?? ""), `${at}.commandIncludes`, commandIncludes, command, id);
    this.#expect(output === (outputIs ?? output), `${at}.outputIs`, outputIs, output, id);
    const ends = loose(output).endsWith(loose(outputEndsWith ?? ""));
    this.#expect(ends, `${at}.outputEndsWith`, outputEndsWith, output, id);
    for (const part of [outputIncludes ?? []].flat()) {
      this.#expect(loose(output).includes(loose(part)), `${at}.outputIncludes`, part, output, id);
    }
  }

  #fields(want: object, got: { id: string }, at: string): void {
    for (const [key, value] of Object.entries(want)) {
      const actual: unknown = Reflect.get(got, key);
      if (key !== "about") this.#expect(agrees(value, actual), `${at}.${key}`, value, actual, got.id);
    }
  }

  #expect(holds: boolean, at: string, want: unknown, got: unknown, id?: string): void {
    if (!holds) this.mismatches.push({ message: `${at}: expected ${brief(want)}, found ${brief(got)}`, id });
  }
}

export function mismatchesOf(truth: ThreadTruth, snapshot: Snapshot): Mismatch[] {
  const comparison = new Comparison(snapshot);
  comparison.thread(truth, snapshot.threads[0] ?? { id: "", turns: [] }, "root");
  return comparison.mismatches;
}

/** Each way in which a snapshot differs from a truth, `midway` aside. Empty if they agree. */
export function compareTruth(truth: ThreadTruth, snapshot: Snapshot): string[] {
  return mismatchesOf(truth, snapshot).map(({ message }) => message);
}
