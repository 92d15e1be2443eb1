import { stat } from "node:fs/promises";
import { claudeImporter } from "@turnwise/adapter-claude";
import { codexImporter } from "@turnwise/adapter-codex";
import { ompImporter, piImporter } from "@turnwise/adapter-omp";
import { TurnwiseError } from "@turnwise/core";
import { readTranscript } from "@turnwise/core/node";
import { type ImportResult, importTranscript, type Store } from "@turnwise/core/store";
import { EXIT } from "../exit.ts";
import type { OutputFlags, StoreFlags } from "../flags.ts";
import { abortable } from "../signals.ts";
import { withStore } from "../store.ts";
import { eventPrinter, printFinal, printJson, warning } from "../view/output.ts";
import { count, oneLine } from "../view/text.ts";

const IMPORTERS = [claudeImporter, codexImporter, ompImporter, piImporter];

function tell(result: ImportResult, quiet: boolean): void {
  const { stdout, stderr } = process;
  if (!("id" in result)) {
    if (result.outcome === "failed")
      stderr.write(`failed: ${oneLine(`${result.path}: ${result.error.message}`, 1000)}\n`);
    return;
  }
  for (const diagnostic of result.skipped) stderr.write(`${warning(diagnostic)}\n`);
  const untold = result.skippedCount - result.skipped.length;
  if (untold > 0) stderr.write(`turnwise: warning: and ${count(untold, "more line")}\n`);
  if (!quiet) stdout.write(`${result.outcome.padEnd(9)} ${oneLine(result.id)}  ${oneLine(result.path, 1000)}\n`);
}

async function store(into: Store, path: string, flags: OutputFlags, isFolder: boolean): Promise<number> {
  const { stderr } = process;
  const progress = (text: string): unknown =>
    stderr.isTTY && stderr.write(`\r\x1b[K${oneLine(text, stderr.columns - 1)}`);
  const results = await abortable((signal) =>
    importTranscript(into, IMPORTERS, path, {
      signal,
      onProgress({ done, total, path: file, result }) {
        progress(result ? "" : `${done + 1} of ${total}: ${file}`);
        if (result) tell(result, flags.json === true || flags.events === true);
      },
    }),
  ).finally(() => progress(""));

  const ids = results.flatMap((result) => ("id" in result ? [result.id] : []));
  for (const id of ids) {
    if (flags.events) for await (const event of into.events(id)) printJson(event);
    else if (flags.json) printJson(await into.snapshot(id));
  }
  const outcomes = ["created", "updated", "unchanged", "ignored", "failed"];
  const counts = outcomes.map(
    (outcome) => `${results.filter((result) => result.outcome === outcome).length} ${outcome}`,
  );
  if (isFolder) stderr.write(`${count(results.length, "file")}: ${counts.join(", ")}\n`);
  if (results.some(({ outcome }) => outcome === "failed")) return EXIT.broken;
  if (ids.length > 0) return EXIT.success;
  throw new TurnwiseError("not_found", `${path} holds no transcript of a session.`);
}

export async function importPath(
  path: string,
  flags: StoreFlags & OutputFlags & { dryRun?: boolean },
): Promise<number> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory() === true;
  if (!flags.dryRun) return withStore(flags, (into) => store(into, path, flags, isFolder));
  // A store that is never written to disk finds a folder's sessions just as a real one would.
  if (isFolder) return withStore({ store: ":memory:" }, (into) => store(into, path, flags, isFolder));
  printFinal(await readTranscript(IMPORTERS, path, { onEvent: eventPrinter(flags) }), flags);
  return EXIT.success;
}
