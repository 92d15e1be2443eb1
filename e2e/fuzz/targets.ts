/** What is fuzzed: every decoder, every importer, and the reader of recordings. */
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve, sep } from "node:path";
import { acp } from "@turnwise/adapter-acp";
import { claude, claudeImporter } from "@turnwise/adapter-claude";
import { codex, codexImporter } from "@turnwise/adapter-codex";
import { omp, ompImporter, pi, piImporter } from "@turnwise/adapter-omp";
import {
  type Adapter,
  type Frame,
  type RecordingHeader,
  replay,
  type SessionEvent,
  TurnwiseError,
} from "@turnwise/core";
import type { Importer } from "@turnwise/core/adapter";
import { readTranscript, replayFile } from "@turnwise/core/node";
import { type Fixture, loadRecordings } from "@turnwise/testkit";
import type { Material } from "./edits.ts";
import { faultOf, traceOf } from "./faults.ts";
import { Vocabulary } from "./values.ts";

/** One real file, and how to try a changed copy of it. */
export interface Target<Entry extends object = object> extends Material<Entry> {
  name: string;
  /** Gives what went wrong, if anything. It may also throw that. */
  run(entries: Entry[]): Promise<string | undefined>;
}

interface FileLine {
  path: string;
  line: string;
}

const FIXTURES = join(import.meta.dirname, "../../test-fixtures");
const IMPORTERS = [claudeImporter, codexImporter, ompImporter, piImporter];

function adapterOf({ protocol, options }: RecordingHeader): Adapter {
  if (protocol === "acp") return acp({ ...options, command: "replay" });
  const adapter = [claude(), codex(), omp(), pi()].find((each) => each.protocol === protocol);
  if (!adapter) throw new Error(`The fuzzer has no adapter for ${protocol}.`);
  return adapter;
}

function isRefusal(error: unknown, code: string): boolean {
  return error instanceof TurnwiseError && error.code === code;
}

/** The runtime turns a decoder's throw into a diagnostic, which has no stack. This puts the stack in its message. */
function traced(adapter: Adapter): Adapter {
  return {
    ...adapter,
    createDecoder(context) {
      const decoder = adapter.createDecoder(context);
      return {
        encode: (command) => decoder.encode(command),
        decode(frame) {
          try {
            decoder.decode(frame);
          } catch (error) {
            throw isRefusal(error, "malformed_message") ? error : new Error(traceOf(error));
          }
        },
      };
    },
  };
}

function vocabularyOf(entries: object[]): Vocabulary {
  return new Vocabulary(entries.flatMap((entry) => ("line" in entry ? [String(entry.line)] : [])));
}

function linesOf(path: string): FileLine[] {
  return readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => ({ path, line }));
}

function recordingsByAgent(): [string, Fixture[]][] {
  const folder = join(FIXTURES, "recordings");
  return readdirSync(folder).map((agent) => [agent, loadRecordings(join(folder, agent))]);
}

export function* decoders(): Generator<Target<Frame>> {
  for (const [agent, fixtures] of recordingsByAgent()) {
    const strangers = fixtures.flatMap(({ recording }) => recording.frames);
    const vocabulary = vocabularyOf(strangers);
    for (const { name, recording } of fixtures) {
      const { header, frames } = recording;
      yield {
        name: `${agent}/${name}`,
        entries: frames,
        strangers,
        vocabularies: [vocabularyOf(frames), vocabulary],
        nameOf: (index) => `frame ${index + 1} (${frames[index]?.ch})`,
        async run(changed) {
          const events: SessionEvent[] = [];
          const kill: Frame = { t: frames.at(-1)?.t ?? 0, ch: "exit", code: null, signal: "SIGKILL" };
          const onEvent = (event: SessionEvent): unknown => events.push(event);
          const state = replay(traced(adapterOf(header)), { header, frames: [...changed, kill] }, { onEvent });
          return state.status === "closed" ? faultOf(state, events) : "the session is open after the exit";
        },
      };
    }
  }
}

/** The changes go to the header and to the frames' own fields, and the file is read both whole and as a stream. */
export function* reader(scratch: string): Generator<Target<FileLine>> {
  const copy = join(scratch, "recording.jsonl");
  for (const [agent, fixtures] of recordingsByAgent()) {
    const shortest = fixtures.toSorted((a, b) => a.recording.frames.length - b.recording.frames.length).slice(0, 3);
    const strangers = shortest.flatMap(({ path }) => linesOf(path));
    for (const { name, path, recording } of shortest) {
      const adapter = traced(adapterOf(recording.header));
      yield {
        name: `${agent}/${name}`,
        entries: linesOf(path),
        strangers,
        vocabularies: [vocabularyOf(strangers)],
        nameOf: (index) => `line ${index + 1}`,
        async run(changed) {
          writeFileSync(copy, changed.map(({ line }) => line).join("\n"));
          const events: SessionEvent[] = [];
          const [streamed, whole] = await Promise.allSettled([
            replayFile(copy, () => adapter, { onEvent: (event) => events.push(event) }),
            Promise.resolve().then(() => replay(adapter, readFileSync(copy, "utf8"))),
          ]);
          for (const each of [streamed, whole]) {
            if (each.status === "rejected" && !isRefusal(each.reason, "invalid_recording")) throw each.reason;
          }
          if (streamed.status === "rejected" || whole.status === "rejected") {
            return streamed.status === whole.status ? undefined : "only one of the two readers refused the file";
          }
          const same = JSON.stringify(streamed.value.snapshot()) === JSON.stringify(whole.value.snapshot());
          return same ? faultOf(streamed.value, events) : "the two readers disagree";
        },
      };
    }
  }
}

/** The same importers, but they can open nothing outside `root`. The files that they read are added to `read`. */
function confined(root: string, read: Set<string>): Importer[] {
  const inside = (path: string): string => {
    if (!`${resolve(path)}${sep}`.startsWith(root + sep)) throw new Error(`the importer asked for ${path}`);
    return path;
  };
  return IMPORTERS.map((importer) => ({
    ...importer,
    read: ({ path, rows, list, report }) =>
      importer.read({
        path,
        report,
        list: (folder, options) => list(inside(folder), options),
        rows(file) {
          read.add(file);
          return rows(inside(file));
        },
      }),
  }));
}

function save(paths: string[], lines: FileLine[]): void {
  for (const path of paths)
    writeFileSync(path, lines.flatMap((each) => (each.path === path ? each.line : [])).join("\n"));
}

/** A target is a session's file, with those of its subagents. */
export async function* importers(scratch: string): AsyncGenerator<Target<FileLine>> {
  for (const agent of readdirSync(join(FIXTURES, "transcripts"))) {
    const root = join(scratch, agent);
    cpSync(join(FIXTURES, "transcripts", agent), root, { recursive: true });
    const names = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((name) => /\.jsonl?$/.test(name));
    const all = names.sort().flatMap((name) => linesOf(join(root, name)));
    const vocabulary = vocabularyOf(all);
    for (const name of names) {
      const path = join(root, name);
      const read = new Set<string>();
      const attempt = async (): Promise<string | undefined> => {
        const events: SessionEvent[] = [];
        try {
          return faultOf(
            await readTranscript(confined(root, read), path, { onEvent: (event) => events.push(event) }),
            events,
          );
        } catch (error) {
          return isRefusal(error, "invalid_argument") ? undefined : traceOf(error);
        }
      };
      await attempt();
      // A subagent's file is refused, and nothing is read.
      const entries = all.filter((each) => read.has(each.path));
      const paths = [...new Set(entries.map((each) => each.path))];
      if (entries.length === 0) continue;
      yield {
        name: `${agent}/${name}`,
        entries,
        strangers: all.map(({ line }) => ({ path, line })),
        vocabularies: [vocabularyOf(entries), vocabulary],
        nameOf(index) {
          const file = entries[index]?.path ?? "";
          return `${basename(file)}:${index - entries.findIndex((each) => each.path === file) + 1}`;
        },
        run(changed) {
          save(paths, changed);
          return attempt();
        },
      };
      save(paths, entries);
    }
  }
}
