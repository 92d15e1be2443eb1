import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { claudeImporter } from "@turnwise/adapter-claude";
import { codexImporter } from "@turnwise/adapter-codex";
import { ompImporter, piImporter } from "@turnwise/adapter-omp";
import { eventSchema, SessionState } from "@turnwise/core";
import { readTranscript } from "@turnwise/core/node";
import { importTranscript } from "@turnwise/core/store";
import { checkEvents } from "@turnwise/testkit";
import { describe, expect, test } from "vitest";
import { all, newFolder, newStore } from "./helpers.ts";

const importers = [claudeImporter, codexImporter, ompImporter, piImporter];
const fixtures = fileURLToPath(new URL("../../../test-fixtures/transcripts", import.meta.url));
/** TURNWISE_TRANSCRIPTS names more folders to test, as PATH would. TURNWISE_FUZZ cuts short files after every line. */
const folders = [fixtures, ...(process.env.TURNWISE_TRANSCRIPTS?.split(delimiter) ?? [])];

function identify(path) {
  const whole = readFileSync(path, "utf8").match(/^\{.*\}$/gm) ?? [];
  const rows = whole.slice(0, 50).map((line) => JSON.parse(line));
  return importers.map((importer) => importer.identify(rows, path)).find(Boolean);
}

const transcripts = folders.flatMap((folder) =>
  readdirSync(folder, { recursive: true })
    .map((file) => join(folder, file))
    .filter((path) => path.endsWith(".jsonl") && identify(path) && !identify(path).child)
    .map((path) => [relative(dirname(folder), path), path]),
);

/** No event changes a start, and an agent that writes one item in two rows may date each a moment apart. */
const threadsOf = ({ threads }) =>
  JSON.parse(JSON.stringify(threads), (key, value) => (key === "startedAt" ? undefined : value)).sort((a, b) =>
    a.id < b.id ? -1 : 1,
  );

/** With the files that it refers to: those in a folder of its name, or Codex's, which lie beside it. */
function copyOf(path) {
  const folder = newFolder();
  const isRelated = (name) => name.startsWith(basename(path, ".jsonl")) || name.startsWith("rollout-");
  for (const name of readdirSync(dirname(path)).filter(isRelated)) {
    cpSync(join(dirname(path), name), join(folder, name), { recursive: true });
  }
  return join(folder, basename(path));
}

describe.each(transcripts)("%s", (_name, original) => {
  test("is stored as it reads, and importing it again adds nothing", async () => {
    const [store, path] = [await newStore(), copyOf(original)];
    const [{ id, outcome, events }] = await importTranscript(store, importers, path);
    const read = (await readTranscript(importers, path)).snapshot();
    expect([outcome, events]).toEqual(["created", read.seq]);
    expect(await store.snapshot(id)).toEqual(read);
    expect(await store.get(id)).toMatchObject({ status: "closed", resumable: true, importedFrom: path });

    expect(await importTranscript(store, importers, path)).toMatchObject([{ id, outcome: "unchanged" }]);
    writeFileSync(path, `\ufeff${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}`);
    expect(await importTranscript(store, importers, path)).toMatchObject([{ id, outcome: "unchanged", events: 0 }]);
  });

  test("gives the same session when it is imported while it grows", async () => {
    const [store, path] = [await newStore(), copyOf(original)];
    const lines = readFileSync(path, "utf8").split(/(?<=\n)/);
    const step = process.env.TURNWISE_FUZZ && lines.length < 300 ? 1 : Math.ceil(lines.length / 6);
    let id: string;
    for (let count = Math.max(step, 8); count < lines.length + Math.max(step, 8); count += step) {
      writeFileSync(path, lines.slice(0, count).join("") + (lines[count]?.slice(0, 20) ?? ""));
      [{ id }] = await importTranscript(store, importers, path);
      const read = (await readTranscript(importers, path)).snapshot();
      expect(threadsOf(await store.snapshot(id))).toMatchObject(threadsOf(read));
    }
    expect(threadsOf(await store.snapshot(id))).toEqual(threadsOf((await readTranscript(importers, path)).snapshot()));
    const log = await all(store.events(id));
    const state = new SessionState();
    for (const event of log) state.apply(eventSchema.parse(event));
    expect(await store.snapshot(id)).toEqual(state.snapshot());
    expect(checkEvents(log)).toEqual([]);
    // Unless the agent itself went back, only a turn that was half written is ever read again.
    const rewound = log.filter(({ type, turnIds }) => type === "turns.rewound" && turnIds.length > 1);
    if (!/rewind/.test(original)) expect(rewound).toEqual([]);
  });
});

test("a folder's sessions are found, and its subagents' files and other files are passed over", async () => {
  const [store, folder] = [await newStore(), newFolder()];
  cpSync(fixtures, folder, { recursive: true });
  writeFileSync(join(folder, "orders.jsonl"), '{"order":1}\n');
  const progress = [];
  const results = await importTranscript(store, importers, folder, { onProgress: (each) => progress.push(each) });
  const created = results.filter(({ outcome }) => outcome === "created");
  const own = transcripts.filter(([, path]) => path.startsWith(fixtures));
  expect(created).toHaveLength(new Set(own.map(([, path]) => identify(path).id)).size);
  expect(results.filter(({ outcome }) => outcome !== "ignored").map(({ id }) => typeof id)).toEqual(
    own.map(() => "string"),
  );
  expect((await store.list({ limit: 1000 })).sessions.map(({ id }) => id).sort()).toEqual(
    created.map(({ id }) => id).sort(),
  );
  expect(progress).toEqual(
    results.flatMap((result, done) => [
      { done, total: results.length, path: result.path },
      { done: done + 1, total: results.length, path: result.path, result },
    ]),
  );
});

test.each([
  ["goes on", Number.POSITIVE_INFINITY, ["Alder", "Cedar", "Damson"]],
  ["stops there", 2, ["Alder"]],
])(
  "a Codex thread that is rewound into a second file and %s is one session, in any order",
  async (_how, lines, prompts) => {
    const folder = newFolder();
    const originals = readdirSync(join(fixtures, "codex/rewind-fork")).sort().slice(0, 2);
    const [before, after] = originals.map((name, index) => {
      const rows = readFileSync(join(fixtures, "codex/rewind-fork", name), "utf8").split("\n");
      writeFileSync(join(folder, name), rows.slice(0, index === 1 ? lines : undefined).join("\n"));
      return join(folder, name);
    });
    for (const order of [[folder], [after, before]]) {
      const store = await newStore();
      for (const path of order) await importTranscript(store, importers, path);
      const again = await importTranscript(store, importers, folder);
      expect(again.map(({ outcome }) => outcome)).toEqual(["unchanged", "unchanged"]);
      const { sessions } = await store.list();
      expect(sessions).toMatchObject([{ importedFrom: after }]);
      expect((await store.snapshot(sessions[0].id)).threads[0].turns.map(({ items }) => items[0].text)).toEqual(
        prompts,
      );
    }
  },
);

test("only files that belong to another transcript are left out above", () => {
  const tested = transcripts.map(([, path]) => path);
  const files = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)));
  const belongs = (path) =>
    identify(path)?.child || tested.some((parent) => path.startsWith(parent.slice(0, -".jsonl".length)));
  expect(files.filter((path) => path.endsWith(".jsonl") && !belongs(path))).toEqual([]);
});
