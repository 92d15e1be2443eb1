/** Changes to a list of lines. Each stands alone, so a failing case can be cut down to the ones that matter. */
import type { Random } from "./random.ts";
import { type Vocabulary, withOtherValue } from "./values.ts";

/** Puts `entries` in place of the entry at `index`. */
export interface Edit<Entry> {
  index: number;
  entries: Entry[];
  note: string;
}

/** What is edited: the frames of a recording, or the lines of a transcript's files. */
export interface Material<Entry> {
  entries: Entry[];
  /** Entries of the same format from other files. */
  strangers: Entry[];
  /** The file's own values, and those of its format. */
  vocabularies: Vocabulary[];
  /** Where an entry is, for a person. */
  nameOf(index: number): string;
}

function editAt<Entry extends object>(index: number, material: Material<Entry>, random: Random): Edit<Entry> {
  const { entries, strangers, vocabularies, nameOf } = material;
  const entry = entries[index] as Entry;
  const edit = (note: string, ...result: Entry[]): Edit<Entry> => ({
    index,
    entries: result,
    note: `${nameOf(index)}: ${note}`,
  });
  const roll = random.below(12);
  if (roll === 0) return edit("dropped");
  if (roll === 1) {
    const from = random.below(entries.length);
    const copies = entries.slice(from, from + 1 + random.below(8));
    return edit(`followed by a copy of ${copies.length} from ${nameOf(from)} on`, entry, ...copies);
  }
  if (roll === 2) {
    const stranger = random.pick(strangers);
    return edit(`followed by ${JSON.stringify(stranger).slice(0, 200)}`, entry, stranger);
  }
  if (!("line" in entry) || typeof entry.line !== "string") return edit("repeated", entry, entry);
  const { line, note } = withOtherValue(entry.line, vocabularies, random);
  return roll === 3 ? edit(`repeated with ${note}`, entry, { ...entry, line }) : edit(note, { ...entry, line });
}

/** From one edit, which leaves the session deep in its usual states, to one in every few entries. */
export function editsOf<Entry extends object>(material: Material<Entry>, random: Random): Edit<Entry>[] {
  const { length } = material.entries;
  const count = 1 + random.below(Math.min(40, Math.ceil(length / random.pick([2, 6, 20]))));
  const indexes = new Set(Array.from({ length: count }, () => random.below(length)));
  return [...indexes].sort((a, b) => a - b).map((index) => editAt(index, material, random));
}

export function applyEdits<Entry>(entries: Entry[], edits: Edit<Entry>[]): Entry[] {
  const byIndex = new Map(edits.map((edit) => [edit.index, edit.entries]));
  return entries.flatMap((entry, index) => byIndex.get(index) ?? [entry]);
}
