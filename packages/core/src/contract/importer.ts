import type { Capability } from "../model/session.ts";
import type { Fact } from "./fact.ts";

/** One line of a transcript. */
export type Row = Record<string, unknown>;

/** Whose transcript a file is. */
export interface TranscriptIdentity {
  /** The agent's own id for the conversation. Importing it again continues the same stored session. */
  id: string;
  cwd: string;
  /** The file is a subagent's. It is read with its parent, and is never a session of its own. */
  child?: boolean;
}

/** What an importer gets to read a transcript with. */
export interface ImportContext {
  /** The transcript, as an absolute path. */
  readonly path: string;
  /**
   * Streams a file's rows, and may be called again for another pass. A line that is no JSON object is skipped, with
   * one diagnostic. A missing file has no rows. Keep ids and not rows: a transcript can be larger than memory.
   */
  rows(path: string): AsyncIterable<Row>;
  /** The `.jsonl` and `.json` files in a folder, and with `deep` in all below it, as sorted absolute paths. */
  list(folder: string, options?: { deep?: boolean }): Promise<string[]>;
  /**
   * Says what the last row means, as a decoder would. Date it with a `time` fact. Whatever still runs at the end of
   * `read` is interrupted. The same rows must give the same facts, with the same ids.
   */
  report(fact: Fact): void;
}

/** Reads the history that an agent keeps on disk. */
export interface Importer {
  /** The version of this contract. */
  readonly contract: 1;
  /** The name of the adapter that resumes what this imports. */
  readonly name: string;
  /** What that adapter can do. An imported session declares these. */
  readonly capabilities?: readonly Capability[];
  /**
   * How to read the agent's compressed files, by the ending that follows `.jsonl`, such as `.zst`. Such a file is then
   * found in folders, identified, listed and read like any other. Stream it, and throw if it is damaged.
   */
  readonly decompress?: Readonly<Record<string, (bytes: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>>>;
  /** Looks at a file's first rows (up to 50). `undefined` means that it is not this agent's. */
  identify(rows: Row[], path: string): TranscriptIdentity | undefined;
  /** Reports the whole conversation, subagents included, and an `info` fact with its `resumeToken`. */
  read(context: ImportContext): Promise<void>;
}
