import type { Fact } from "../contract/fact.ts";

/** A fact, with the time at which it was reported. */
export interface DatedFact {
  fact: Fact;
  at: number;
}

/** Facts that came before what they are about, each filed under the name of what it waits for. */
export class Waiting {
  readonly #byName = new Map<string, DatedFact[]>();
  /** Facts whose wait is over, in order. A queue, so that a long chain of them can't overflow the stack. */
  readonly woken: DatedFact[] = [];
  size = 0;

  add(name: string, entry: DatedFact): void {
    const entries = this.#byName.get(name);
    if (entries) entries.push(entry);
    else this.#byName.set(name, [entry]);
    this.size++;
  }

  wake(kind: string, key: string): void {
    if (this.size === 0) return;
    const name = `${kind} ${key}`;
    for (const entry of this.#byName.get(name) ?? []) {
      this.woken.push(entry);
      this.size--;
    }
    this.#byName.delete(name);
  }

  /** Empties the room, and gives what was still in it. */
  clear(): [name: string, entries: DatedFact[]][] {
    const left = [...this.#byName];
    this.#byName.clear();
    this.size = 0;
    return left;
  }
}
