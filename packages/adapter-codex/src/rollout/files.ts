import { basename, dirname, join } from "node:path";
import { type ImportContext, type Row, stringOf } from "@turnwise/core/adapter";
import { type Header, headerOf } from "./rows.ts";

const DAY_FOLDER = /[\\/]\d{4}[\\/]\d\d[\\/]\d\d$/;
const ID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
/** A header is a file's first row. This many leave room for stray lines before it. */
const HEADER_WITHIN = 50;

/** The rollouts around an imported one. Each wider search is made once, and only if the narrower ones miss. */
export class Files {
  readonly #context: ImportContext;
  /** The latest file of each thread. */
  readonly #threads = new Map<string, string>();
  /** The file of each piece. After a rewind a thread goes on in a new piece, whose id follows its own in the name. */
  readonly #pieces = new Map<string, string>();
  readonly #index: string;
  readonly #searches: (() => Promise<void>)[];

  constructor(context: ImportContext) {
    this.#context = context;
    const folder = dirname(context.path);
    const dated = DAY_FOLDER.test(folder);
    const home = dated ? join(folder, "../../../..") : basename(folder) === "archived_sessions" && dirname(folder);
    this.#index = join(home || folder, "session_index.jsonl");
    const trees = home ? [join(home, "sessions"), join(home, "archived_sessions")] : [];
    this.#searches = [
      () => this.#byName(folder, false),
      ...trees.map((tree) => () => this.#byName(tree, true)),
      () => this.#byHeader(folder),
    ];
  }

  async #byName(folder: string, deep: boolean): Promise<void> {
    for (const path of await this.#context.list(folder, { deep })) {
      const [thread, piece = thread] = basename(path).match(ID) ?? [];
      if (thread === undefined || piece === undefined) continue;
      this.#threads.set(thread, path);
      this.#pieces.set(piece, path);
    }
  }

  /** For files that have been renamed. */
  async #byHeader(folder: string): Promise<void> {
    for (const path of await this.#context.list(folder)) {
      if (!/\.jsonl(?:\.zst)?$/.test(path) || basename(path).match(ID)) continue;
      const id = (await this.header(path))?.id;
      if (id === undefined) continue;
      if (!this.#threads.has(id)) this.#threads.set(id, path);
      if (!this.#pieces.has(id)) this.#pieces.set(id, path);
    }
  }

  async #find(index: Map<string, string>, id: string): Promise<string | undefined> {
    while (!index.has(id) && this.#searches.length > 0) await this.#searches.shift()?.();
    return index.get(id);
  }

  thread(id: string): Promise<string | undefined> {
    return this.#find(this.#threads, id);
  }

  /** The name that a person gave the thread. Codex adds a row to its index at each change. */
  async name(id: string): Promise<string | undefined> {
    let name: string | undefined;
    for await (const row of this.#context.rows(this.#index)) {
      if (row.id === id) name = stringOf(row.thread_name) ?? name;
    }
    return name;
  }

  async header(path: string): Promise<Header | undefined> {
    let count = 0;
    for await (const row of this.#context.rows(path)) {
      const header = headerOf(row);
      if (header || ++count >= HEADER_WITHIN) return header;
    }
    return undefined;
  }

  /** Visits a thread's rows in order: first those that it keeps of earlier files, then this file's. */
  async each(path: string, visit: (row: Row) => Promise<void> | void): Promise<void> {
    const chain = new Map([[path, Number.POSITIVE_INFINITY]]);
    for (let base = (await this.header(path))?.history_base; base; ) {
      const earlier = await this.#find(this.#pieces, base.thread_id);
      if (earlier === undefined || chain.has(earlier)) {
        const message = `The conversation begins in the rollout of ${base.thread_id}, which was not found.`;
        this.#context.report({ type: "diagnostic", code: "not_found", message });
        break;
      }
      chain.set(earlier, Math.min(base.end_ordinal_exclusive, ...chain.values()));
      base = (await this.header(earlier))?.history_base;
    }
    for (const [file, end] of [...chain].reverse()) {
      for await (const row of this.#context.rows(file)) {
        if (typeof row.ordinal === "number" && row.ordinal >= end) break;
        const reading = visit(row);
        if (reading) await reading;
      }
    }
  }
}
