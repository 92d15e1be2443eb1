import type { Fact } from "../contract/fact.ts";
import { LIMITS } from "../model/limits.ts";
import type { Log } from "./log.ts";

interface DatedFact {
  fact: Fact;
  at: number;
}

/** Facts that came before what they are about, each kept under the name of what it waits for. */
export class Deferred {
  readonly #byName = new Map<string, DatedFact[]>();
  /** Facts whose wait is over, in order. A queue, so that a long chain of them can't overflow the stack. */
  readonly #woken: DatedFact[] = [];
  #size = 0;

  constructor(private readonly log: Log) {}

  get hasWoken(): boolean {
    return this.#woken.length > 0;
  }

  /** Keeps a fact until `wake(kind, key)`. */
  until(kind: string, key: string, fact: Fact): undefined {
    if (this.#size >= LIMITS.waitingFacts) {
      this.log.diagnose("limit_exceeded", `Over ${LIMITS.waitingFacts} facts wait for something that never came.`);
      return undefined;
    }
    const name = `${kind} ${key}`;
    const entries = this.#byName.get(name) ?? [];
    if (entries.push({ fact, at: this.log.at }) === 1) this.#byName.set(name, entries);
    this.#size++;
    return undefined;
  }

  wake(kind: string, key: string): void {
    if (this.#size === 0) return;
    const name = `${kind} ${key}`;
    for (const entry of this.#byName.get(name) ?? []) {
      this.#woken.push(entry);
      this.#size--;
    }
    this.#byName.delete(name);
  }

  /** Applies the facts whose wait is over, each at the time when it was reported. */
  applyWoken(apply: (fact: Fact) => void): void {
    const { at } = this.log;
    for (const entry of this.#woken) {
      this.log.at = entry.at;
      apply(entry.fact);
    }
    this.#woken.length = 0;
    this.log.at = at;
  }

  /** Removes all deferred facts, with a diagnostic for those that had content. */
  abandon(): void {
    for (const [name, entries] of this.#byName) {
      const facts = entries.map(({ fact }) => fact).filter(({ type }) => ["item", "text", "output"].includes(type));
      if (facts.length === 0) continue;
      const sample = JSON.stringify(facts.slice(0, 10)).slice(0, 2000);
      this.log.diagnose("unplaced", `${facts.length} facts waited for ${name}, which never came: ${sample}`);
    }
    this.#byName.clear();
    this.#size = 0;
  }
}
