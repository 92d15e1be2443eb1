/** Keeps things for at least `ms`, and at most twice that, with one timer for all. */
export class Delay<Value> {
  #older: Value[] = [];
  #newer: Value[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly ms: number,
    private readonly release: (value: Value) => void,
  ) {}

  add(value: Value): void {
    if (this.#timer === undefined) {
      this.#older.push(value);
      this.#wait();
    } else this.#newer.push(value);
  }

  /** Releases everything now. */
  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const value of [...this.#older.splice(0), ...this.#newer.splice(0)]) this.release(value);
  }

  #wait(): void {
    this.#timer = setTimeout(() => {
      const due = this.#older;
      this.#older = this.#newer;
      this.#newer = [];
      this.#timer = undefined;
      if (this.#older.length > 0) this.#wait();
      for (const value of due) this.release(value);
    }, this.ms);
  }
}
