/** Listeners, of which one that throws harms no other. */
export class Watchers {
  readonly #all = new Set<{ listener: () => void }>();

  add(listener: () => void): () => void {
    const watcher = { listener };
    this.#all.add(watcher);
    return () => void this.#all.delete(watcher);
  }

  notify(): void {
    for (const { listener } of [...this.#all]) {
      try {
        listener();
      } catch (error) {
        console.error(error);
      }
    }
  }
}
