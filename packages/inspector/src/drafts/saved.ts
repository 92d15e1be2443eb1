import type { ImagePart } from "@turnwise/core";
import { useSyncExternalStore } from "react";
import { keyOf, readImage, removeIfUnused, storeImage } from "./stored-images.ts";

export interface WithImages {
  images: ImagePart[];
  /** How many more it had, which a reload lost. */
  lostImages?: number;
}

/** In local storage an image is its key, or `null` while it has none. */
type Stored<Value> = Omit<Value, "images"> & { images: (string | null)[] };

/**
 * Values that outlast a reload and that all tabs share. They go to local storage, which is written before a reload can
 * come between. Their images are too large for it, and are stored apart. What doesn't fit is still held in memory.
 */
export class Saved<Value extends WithImages> {
  #values: ReadonlyMap<string, Value> = new Map();
  readonly #listeners = new Set<() => void>();
  readonly #prefix: string;

  constructor(name: string) {
    this.#prefix = `turnwise.${name}.`;
  }

  /** Reads what is stored, and from then on what other tabs store. */
  async load(): Promise<void> {
    const read = (key: string | null, loading: boolean): unknown =>
      key?.startsWith(this.#prefix) && this.#read(key.slice(this.#prefix.length), loading);
    addEventListener("storage", ({ key }) => read(key, false));
    await Promise.allSettled(Object.keys(localStorage).map((key) => read(key, true)));
  }

  readonly all = (): ReadonlyMap<string, Value> => this.#values;

  get(id: string): Value | undefined {
    return this.#values.get(id);
  }

  /** With `undefined`, the value is removed. */
  set(id: string, value: Value | undefined): void {
    const before = this.get(id)?.images ?? [];
    const images = value?.images ?? [];
    this.#hold(id, value);
    this.#write(id);
    for (const image of images) if (!before.includes(image) && !keyOf(image)) void this.#store(id, image);
    // The caller may be moving them to another value.
    for (const image of before) if (!images.includes(image)) queueMicrotask(() => removeIfUnused(image));
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  async #store(id: string, image: ImagePart): Promise<void> {
    await storeImage(image);
    if (this.get(id)?.images.includes(image)) this.#write(id);
    else queueMicrotask(() => removeIfUnused(image));
  }

  #write(id: string): void {
    const value = this.get(id);
    const stored = value && { ...value, images: value.images.map((image) => keyOf(image) ?? null) };
    try {
      if (stored) localStorage.setItem(this.#prefix + id, JSON.stringify(stored));
      else localStorage.removeItem(this.#prefix + id);
    } catch (error) {
      console.warn(error);
    }
  }

  /** At a load, an image without a key is lost. Later it is one that another tab is writing, which will say when it has. */
  async #read(id: string, loading: boolean): Promise<void> {
    const text = localStorage.getItem(this.#prefix + id);
    if (text === null) return this.#hold(id, undefined);
    const stored: Stored<Value> = JSON.parse(text);
    const keys = stored.images.filter((key) => key !== null);
    const held = this.get(id)?.images ?? [];
    const read = keys.map((key) => held.find((image) => keyOf(image) === key) ?? readImage(key).catch(() => undefined));
    const images = (await Promise.all(read)).filter((image) => image !== undefined);
    if (localStorage.getItem(this.#prefix + id) !== text) return;
    const lostImages = (stored.lostImages ?? 0) + (loading ? stored.images : keys).length - images.length;
    this.#hold(id, { ...stored, images, lostImages } as unknown as Value);
  }

  #hold(id: string, value: Value | undefined): void {
    const values = new Map(this.#values);
    if (value) values.set(id, value);
    else values.delete(id);
    this.#values = values;
    for (const listener of this.#listeners) listener();
  }
}

export function useSaved<Value extends WithImages>(saved: Saved<Value>, id: string): Value | undefined {
  return useSyncExternalStore(saved.subscribe, () => saved.get(id));
}

export function useAllSaved<Value extends WithImages>(saved: Saved<Value>): [string, Value][] {
  return [...useSyncExternalStore(saved.subscribe, saved.all)];
}
