/** Runs an importer through the machine. The events depend on the files alone, never on the clock. */
import { resolve } from "node:path";
import type { Fact } from "../contract/fact.ts";
import type { ImportContext, Importer, Row, TranscriptIdentity } from "../contract/importer.ts";
import { type Line, TOO_LONG, TOO_LONG_REASON } from "../kit/lines.ts";
import { faultOf } from "../machine/check-fact.ts";
import { Machine } from "../machine/machine.ts";
import { initialInfo } from "../machine/pipeline.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import type { ReplayOptions } from "../recording/replay.ts";
import type { EventSink } from "../state/sink.ts";
import { SessionState } from "../state/state.ts";
import { listRowFiles, transcriptLines } from "./files.ts";

const FIRST_LINES = 50;
/** How many facts may wait for the first `time`, which dates the session's start. */
const UNDATED_FACTS = 100;

/** A file that an importer knows. */
export interface Transcript {
  path: string;
  importer: Importer;
  identity: TranscriptIdentity;
}

/** The row on a line, nothing for a blank one, or why it is none. */
function rowOf(line: Line): Row | string | undefined {
  if (line === TOO_LONG) return TOO_LONG_REASON;
  const text = line.trim();
  try {
    const value: unknown = text === "" ? undefined : JSON.parse(text);
    if (value === undefined || isRecord(value)) return value;
  } catch {
    // Torn or corrupt, which is reported like any other line that is no object.
  }
  return "is not a JSON object, and was skipped.";
}

/** What is on a file's first lines, blank ones apart. */
async function firstLines(importers: readonly Importer[], path: string): Promise<(Row | string)[]> {
  const first: (Row | string)[] = [];
  for await (const lines of transcriptLines(importers, path)) {
    for (const line of lines) {
      const row = rowOf(line);
      if (row === undefined) continue;
      if (first.push(row) >= FIRST_LINES || (line === TOO_LONG && first.length === 1)) return first;
    }
  }
  return first;
}

/** Finds the importer that knows a file, which must be a session's and not a subagent's. */
export async function requireTranscript(importers: readonly Importer[], file: string): Promise<Transcript> {
  const refusal = (why: string): TurnwiseError => new TurnwiseError("invalid_argument", `${file} ${why}.`);
  const path = resolve(file);
  const first = await firstLines(importers, path);
  const rows = first.filter(isRecord);
  if (first.length === 0) throw refusal("is not a transcript: it is empty");
  if (rows.length === 0) throw refusal("is not a transcript, which has one JSON object on each line");
  for (const importer of importers) {
    const identity = importer.identify(rows, path);
    if (identity?.child) throw refusal("is a subagent's transcript. Import its parent's, which includes it");
    if (identity) return { path, importer, identity };
  }
  throw refusal(`is not a transcript of ${importers.map(({ name }) => name).join(", ")}`);
}

/** Where a transcript's events go, and how their reader slows or stops the run. */
export interface TranscriptRun {
  sink: EventSink;
  congestion?(): Promise<void> | undefined;
  signal?: AbortSignal;
  maxOutputBytes?: number;
}

class Reader implements ImportContext {
  readonly path: string;
  #machine: Machine | undefined;
  #undated: Fact[] = [];
  /** The last line of each file whose fault has been told, so that a second pass doesn't tell it again. */
  readonly #reported = new Map<string, number>();

  constructor(
    private readonly transcript: Transcript,
    private readonly run: TranscriptRun,
  ) {
    this.path = transcript.path;
  }

  readonly rows = (path: string): AsyncIterable<Row> => this.#rows(path);

  readonly list: ImportContext["list"] = (folder, options) => listRowFiles(this.transcript.importer, folder, options);

  readonly report = (fact: Fact): void => {
    const fault = faultOf(fact);
    if (fault !== undefined) {
      const message = `The ${this.transcript.importer.name} importer reported an invalid fact: ${fault}`;
      this.report({ type: "diagnostic", code: "invalid_fact", message });
    } else if (this.#machine) this.#machine.apply(fact);
    else if (fact.type === "time") this.#start(fact.at);
    else if (this.#undated.push(fact) > UNDATED_FACTS) this.#start(0);
  };

  close(): void {
    (this.#machine ?? this.#start(0)).close();
  }

  #start(startedAt: number): Machine {
    const { importer, identity } = this.transcript;
    const { sink, maxOutputBytes } = this.run;
    const info = {
      ...initialInfo({ name: importer.name, capabilities: importer.capabilities ?? [] }, identity.cwd),
      agentSessionId: identity.id,
    };
    const machine = new Machine({ info, sink, startedAt, maxOutputBytes });
    this.#machine = machine;
    for (const fact of this.#undated.splice(0)) machine.apply(fact);
    return machine;
  }

  async *#rows(path: string): AsyncGenerator<Row> {
    let number = 0;
    try {
      for await (const lines of transcriptLines([this.transcript.importer], path)) {
        for (const line of lines) {
          const row = rowOf(line);
          number++;
          if (typeof row === "object") yield row;
          else if (row !== undefined && number > (this.#reported.get(path) ?? 0)) {
            this.#reported.set(path, number);
            this.report({ type: "diagnostic", code: "invalid_json", message: `Line ${number} of ${path} ${row}` });
          }
        }
        this.run.signal?.throwIfAborted();
        await this.run.congestion?.();
      }
    } catch (error) {
      if (!(error instanceof TurnwiseError && error.code === "not_found")) throw error;
    }
  }
}

/** Sends a transcript's events to a sink, from `session.opened` to `session.closed`. */
export async function runTranscript(transcript: Transcript, run: TranscriptRun): Promise<void> {
  const reader = new Reader(transcript, run);
  try {
    await transcript.importer.read(reader);
  } catch (cause) {
    if (run.signal?.aborted) throw new TurnwiseError("aborted", "The import was aborted.", { cause });
    if (cause instanceof TurnwiseError && cause.code !== "malformed_message") throw cause;
    const message = `The ${transcript.importer.name} importer failed on ${transcript.path}: ${messageOf(cause)}`;
    throw new TurnwiseError("adapter_error", message, { cause });
  }
  reader.close();
}

/** Reads an agent's own transcript into memory, as a closed session. Rejects a file that none of `importers` knows. */
export async function readTranscript(
  importers: readonly Importer[],
  path: string,
  { onEvent, maxOutputBytes }: ReplayOptions = {},
): Promise<SessionState> {
  const state = new SessionState();
  if (onEvent) state.subscribe(onEvent);
  await runTranscript(await requireTranscript(importers, path), { sink: state, maxOutputBytes });
  return state;
}
