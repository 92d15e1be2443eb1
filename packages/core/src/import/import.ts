import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Importer } from "../contract/importer.ts";
import { type Failure, failureOf, messageOf, TurnwiseError } from "../model/errors.ts";
import type { Store } from "../storage/store.ts";
import { isTranscriptName } from "./files.ts";
import { type Imported, importFile } from "./import-file.ts";
import { requireTranscript, type Transcript } from "./transcript.ts";

/** What became of one file. Only a folder's files are ever `ignored` (no transcript, or a subagent's) or `failed`. */
export type ImportResult = Imported | { path: string; outcome: "ignored" | "failed"; error: Failure };

/** Comes before each file, and with its `result` after it. */
export interface ImportProgress {
  done: number;
  total: number;
  path: string;
  result?: ImportResult;
}

/** How to watch or stop an import. */
export interface ImportOptions {
  onProgress?(progress: ImportProgress): void;
  /** Rejects with `aborted`. The files that were done stay imported. */
  signal?: AbortSignal;
}

/** `undefined` if `path` is no folder. Reading it as a file then says what is wrong with it. */
async function findFiles(importers: readonly Importer[], path: string): Promise<string[] | undefined> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return undefined;
  const entries = await readdir(path, { recursive: true, withFileTypes: true }).catch((cause) => {
    throw new TurnwiseError("invalid_argument", `${path} can't be searched: ${messageOf(cause)}`, { cause });
  });
  const files = entries.filter(
    (entry) => (entry.isFile() || entry.isSymbolicLink()) && isTranscriptName(importers, entry.name),
  );
  return files.map((entry) => join(entry.parentPath, entry.name)).sort();
}

/** One bad file doesn't stop a folder. A store that fails does. */
async function tryFile(
  store: Store,
  importers: readonly Importer[],
  path: string,
  signal?: AbortSignal,
): Promise<ImportResult> {
  let transcript: Transcript | undefined;
  try {
    transcript = await requireTranscript(importers, path);
    return await importFile(store, transcript, signal);
  } catch (cause) {
    const error = failureOf(cause, "adapter_error");
    if (error.code === "aborted" || error.code === "store_error") throw cause;
    return { path, outcome: !transcript && error.code === "invalid_argument" ? "ignored" : "failed", error };
  }
}

/**
 * Stores an agent's own transcript as a session, or each one in a folder and all below it. Importing a conversation
 * again adds only what is new to the same session, and so does importing one that turnwise ran itself.
 */
export async function importTranscript(
  store: Store,
  importers: readonly Importer[],
  fileOrFolder: string,
  { onProgress, signal }: ImportOptions = {},
): Promise<ImportResult[]> {
  const inFolder = await findFiles(importers, resolve(fileOrFolder));
  const files = inFolder ?? [resolve(fileOrFolder)];
  const results: ImportResult[] = [];
  for (const path of files) {
    if (signal?.aborted) throw new TurnwiseError("aborted", "The import was aborted.");
    onProgress?.({ done: results.length, total: files.length, path });
    const result = inFolder
      ? await tryFile(store, importers, path, signal)
      : await importFile(store, await requireTranscript(importers, fileOrFolder), signal);
    results.push(result);
    onProgress?.({ done: results.length, total: files.length, path, result });
  }
  return results;
}
