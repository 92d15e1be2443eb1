/** Callbacks that can't harm each other. One added during an emit first hears the next. */
export class Listeners<Value> {
  #all: ((value: Value) => void)[] = [];

  constructor(private readonly onError: (error: unknown) => void) {}

  get size(): number {
    return this.#all.length;
  }

  add(listener: (value: Value) => unknown): () => void {
    let active = true;
    const guarded = (value: Value): void => {
      if (!active) return;
      try {
        const result = listener(value);
        if (result instanceof Promise) result.catch(this.onError);
      } catch (error) {
        this.onError(error);
      }
    };
    this.#all = [...this.#all, guarded];
    return () => {
      active = false;
      this.#all = this.#all.filter((each) => each !== guarded);
    };
  }

  emit(value: Value): void {
    for (const listener of this.#all) listener(value);
  }
}
