/** The files of transcripts, which are plain or compressed in a way that an importer knows. */
import { readdir } from "node:fs/promises";
import { extname, join, resolve } from "node:path";
import type { Importer } from "../contract/importer.ts";
import { fileLines } from "../host/file-lines.ts";
import type { Line } from "../kit/lines.ts";

function decompressorOf(
  importers: readonly Importer[],
  path: string,
): NonNullable<Importer["decompress"]>[string] | undefined {
  const ending = extname(path);
  if (!path.endsWith(`.jsonl${ending}`)) return undefined;
  return importers.find(({ decompress }) => decompress?.[ending])?.decompress?.[ending];
}

export function isTranscriptName(importers: readonly Importer[], name: string): boolean {
  return name.endsWith(".jsonl") || decompressorOf(importers, name) !== undefined;
}

export function transcriptLines(importers: readonly Importer[], path: string): AsyncGenerator<Line[]> {
  return fileLines(path, decompressorOf(importers, path));
}

/** The `list` of an importer's context. */
export async function listRowFiles(importer: Importer, folder: string, { deep = false } = {}): Promise<string[]> {
  const entries = await readdir(folder, { recursive: deep, withFileTypes: true }).catch(() => []);
  const files = entries.filter(
    (entry) => entry.isFile() && (entry.name.endsWith(".json") || isTranscriptName([importer], entry.name)),
  );
  return files.map((entry) => join(resolve(entry.parentPath), entry.name)).sort();
}
