import { fieldsOf, type Row, stringOf } from "@turnwise/core/adapter";
import { labelOf, recordsOf } from "../values.ts";

const NONE = -1;

/**
 * Which rows of a transcript the conversation still holds. The file is a tree: a rewind leaves a dead branch, a
 * compaction starts a new chain, and the results of parallel calls hang off the chain's side. So a row is dead only
 * if it is a prompt that the last row doesn't descend from, or descends from such a prompt.
 */
export class Branch {
  /** The session that the last row names. */
  session: string | undefined;
  readonly #indexes = new Map<string, number>();
  readonly #parents: number[] = [];
  readonly #prompts: number[] = [];
  /** Old rows that were appended again since the last message, and the bookkeeping that hangs off them. */
  readonly #copies = new Set<unknown>();
  #leaf = NONE;
  /** Per row: dead, or already given. */
  #skipped = new Uint8Array();

  static async of(rows: AsyncIterable<Row>): Promise<Branch> {
    const branch = new Branch();
    for await (const row of rows) if (!row.isSidechain) branch.#add(row);
    branch.#prune();
    return branch;
  }

  has(uuid: unknown): boolean {
    return this.#indexes.has(labelOf(uuid));
  }

  /** A row's place in the file, if the conversation still holds it. Ask before `take`. */
  placeOf(uuid: string): number | undefined {
    const index = this.#indexes.get(uuid);
    return index === undefined || this.#skipped[index] ? undefined : index;
  }

  /** Whether to read this row, which is true at most once: a resumed file can repeat its rows. */
  take(row: Row): boolean {
    const index = this.#indexes.get(labelOf(row.uuid));
    // A row that has no index was written after the tree was read.
    if (index === undefined || this.#skipped[index]) return false;
    this.#skipped[index] = 1;
    return true;
  }

  #add(row: Row): void {
    const { uuid, type } = row;
    if (type === "last-prompt" && row.explicit) {
      this.#leaf = row.leafUuid === null ? NONE : (this.#indexes.get(labelOf(row.leafUuid)) ?? this.#leaf);
    }
    if (typeof uuid !== "string") return;
    if (this.#indexes.has(uuid)) {
      this.#copies.add(uuid);
      return;
    }
    const index = this.#parents.length;
    this.#parents.push(this.#parentOf(row));
    this.#indexes.set(uuid, index);
    this.session = stringOf(row.sessionId) ?? this.session;
    if (isPrompt(row)) this.#prompts.push(index);
    if (type === "user" || type === "assistant" || row.subtype === "compact_boundary") {
      this.#leaf = index;
      this.#copies.clear();
    } else if (this.#copies.has(row.parentUuid)) this.#copies.add(uuid);
  }

  #parentOf(row: Row): number {
    const parent = stringOf(row.parentUuid ?? row.logicalParentUuid);
    const compacts = row.subtype === "compact_boundary";
    if (parent === undefined && !compacts && !row.isCompactSummary) return NONE;
    // A compaction can append a copy of old rows and name that as its parent, though it sums up the later ones too.
    if (compacts && this.#copies.has(parent)) return this.#leaf;
    // Where the parent is lost, as with a corrupt line, the conversation goes on from where it was.
    return this.#indexes.get(parent ?? "") ?? this.#leaf;
  }

  #prune(): void {
    const dead = new Uint8Array(this.#parents.length);
    for (const index of this.#prompts) dead[index] = 1;
    for (let index = this.#leaf; index !== NONE; index = this.#parents[index] ?? NONE) dead[index] = 0;
    for (const [index, parent] of this.#parents.entries()) if (dead[parent]) dead[index] = 1;
    this.#skipped = dead;
  }
}

function isPrompt({ type, message, isMeta, isCompactSummary }: Row): boolean {
  if (type !== "user" || isMeta || isCompactSummary) return false;
  return !recordsOf(fieldsOf(message).content).some((block) => block.type === "tool_result");
}
