import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseRecording, type Recording, TurnwiseError } from "@turnwise/core";
import * as z from "zod";
import { type Truth, truthSchema } from "./truth.ts";

/** A recording, with its right answer if it has one. */
export interface Fixture {
  /** The file's name without `.jsonl`. */
  name: string;
  path: string;
  recording: Recording;
  truth?: Truth;
}

function read<Value>(path: string, parse: (text: string) => Value): Value {
  try {
    return parse(new TextDecoder().decode(readFileSync(path)));
  } catch (cause) {
    const why = cause instanceof z.ZodError ? z.prettifyError(cause) : (cause as Error).message;
    throw new TurnwiseError("invalid_recording", `${path}: ${why}`, { cause });
  }
}

/** Reads each `NAME.jsonl` that is directly in a folder, and its `NAME.truth.json`. Throws if there are none. */
export function loadRecordings(folder: string | URL): Fixture[] {
  const dir = typeof folder === "string" ? folder : fileURLToPath(folder);
  const files = existsSync(dir) ? readdirSync(dir).sort() : [];
  const namesOf = (suffix: string): string[] =>
    files.flatMap((file) => (file.endsWith(suffix) ? [file.slice(0, -suffix.length)] : []));
  const names = new Set([...namesOf(".jsonl"), ...namesOf(".truth.json")]);
  if (names.size === 0) throw new TurnwiseError("not_found", `There are no recordings in ${dir}.`);
  return [...names].map((name) => {
    const path = join(dir, `${name}.jsonl`);
    const truthPath = join(dir, `${name}.truth.json`);
    const truth = existsSync(truthPath) ? read(truthPath, (text) => truthSchema.parse(JSON.parse(text))) : undefined;
    return { name, path, recording: read(path, parseRecording), truth };
  });
}
