import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { claudeImporter } from "@turnwise/adapter-claude";
import { codexImporter } from "@turnwise/adapter-codex";
import { ompImporter, piImporter } from "@turnwise/adapter-omp";
import { TurnwiseError } from "@turnwise/core";
import type { Importer } from "@turnwise/core/adapter";
import { readTranscript } from "@turnwise/core/node";
import { type ImportResult, importTranscript, type Store } from "@turnwise/core/store";
import { loadImporters } from "../agents/third-party.ts";
import { EXIT } from "../exit.ts";
import type { OutputFlags, StoreFlags } from "../flags.ts";
import { abortable } from "../signals.ts";
import { withStore } from "../store.ts";
import { eventPrinter, printFinal, printJson, warning } from "../view/output.ts";
import { count, oneLine } from "../view/text.ts";

const IMPORTERS = [claudeImporter, codexImporter, ompImporter, piImporter];

type ImportFlags = StoreFlags & OutputFlags & { dryRun?: boolean; adapter?: string };

/** A third party's come first, since a fork of an agent may write files that look like the original's. */
async function importersOf({ adapter }: ImportFlags): Promise<Importer[]> {
  return adapter === undefined ? IMPORTERS : [...(await loadImporters(adapter)), ...IMPORTERS];
}

/** A dry run doesn't look at the store, so it can't tell what would be new. */
function outcomeOf(result: ImportResult, { dryRun }: ImportFlags): string {
  return dryRun && "id" in result ? "found" : result.outcome;
}

function tell(result: ImportResult, flags: ImportFlags): void {
  const { stdout, stderr } = process;
  if (!("id" in result)) {
    if (result.outcome === "failed")
      stderr.write(`failed: ${oneLine(`${result.path}: ${result.error.message}`, 1000)}\n`);
    return;
  }
  for (const diagnostic of result.skipped) stderr.write(`${warning(diagnostic)}\n`);
  const untold = result.skippedCount - result.skipped.length;
  if (untold > 0) stderr.write(`turnwise: warning: and ${count(untold, "more line")}\n`);
  if (flags.json || flags.events) return;
  stdout.write(`${outcomeOf(result, flags).padEnd(9)} ${oneLine(result.id)}  ${oneLine(result.path, 1000)}\n`);
}

function sumUp(results: ImportResult[], flags: ImportFlags): string {
  const outcomes = results.map((result) => outcomeOf(result, flags));
  const counts = ["found", "created", "updated", "unchanged", "ignored", "failed"].flatMap((outcome) => {
    const { length } = outcomes.filter((each) => each === outcome);
    const why = outcome === "ignored" ? " (a subagent's, which comes with its parent, or no transcript)" : "";
    return length > 0 ? `${length} ${outcome}${why}` : [];
  });
  return `${count(results.length, "file")}: ${counts.join(", ")}${flags.dryRun ? ". Nothing was stored." : ""}\n`;
}

/**
 * An import keeps little of what it reads, and V8 would let the garbage grow to several times that. Call it once the
 * store is open, since the start of a worker thread undoes the second flag.
 */
function growHeapSlowly(): void {
  setFlagsFromString("--heap-growing-percent=20 --semi-space-growth-factor=1");
}

async function store(into: Store, path: string, flags: ImportFlags, isFolder: boolean): Promise<number> {
  const { stderr } = process;
  const progress = (text: string): unknown =>
    stderr.isTTY && stderr.write(`\r\x1b[K${oneLine(text, (stderr.columns || 80) - 1)}`);
  const importers = await importersOf(flags);
  growHeapSlowly();
  const results = await abortable((signal) =>
    importTranscript(into, importers, path, {
      signal,
      onProgress({ done, total, path: file, result }) {
        progress(result ? "" : `${done + 1} of ${total}: ${file}`);
        if (result) tell(result, flags);
      },
    }),
  ).finally(() => progress(""));

  // One conversation can lie in several files, as Codex's does after a rewind.
  const ids = new Set(results.flatMap((result) => ("id" in result ? [result.id] : [])));
  for (const id of ids) {
    if (flags.events) for await (const event of into.events(id)) printJson(event);
    else if (flags.json) printJson(await into.snapshot(id));
  }
  if (isFolder && results.length > 0) stderr.write(sumUp(results, flags));
  if (results.some(({ outcome }) => outcome === "failed")) return EXIT.broken;
  if (ids.size > 0) return EXIT.success;
  throw new TurnwiseError("not_found", `${path} holds no transcript of a session.`);
}

/** A throw-away store finds a folder's sessions just as the real one would. It is a file, since they may be large. */
async function tryFolder(path: string, flags: ImportFlags): Promise<number> {
  const scratch = await mkdtemp(join(tmpdir(), "turnwise-"));
  const trial = withStore({ store: join(scratch, "trial.db") }, (into) => store(into, path, flags, true));
  // Windows can't remove a database until its process has let go of it, which is no reason to fail.
  return trial.finally(() => rm(scratch, { recursive: true }).catch(() => {}));
}

export async function importPath(path: string, flags: ImportFlags): Promise<number> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory() === true;
  if (!flags.dryRun) return withStore(flags, (into) => store(into, path, flags, isFolder));
  if (isFolder) return tryFolder(path, flags);
  growHeapSlowly();
  printFinal(await readTranscript(await importersOf(flags), path, { onEvent: eventPrinter(flags) }), flags);
  return EXIT.success;
}
