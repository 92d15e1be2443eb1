import type { ImagePart } from "@turnwise/core";
import * as database from "idb-keyval";
import { useSyncExternalStore } from "react";

/**
 * Values that outlast a reload and that all tabs share. They go to local storage, which is written before a reload can
 * come between. Their images are too large for it, and go to IndexedDB. What doesn't fit is still held in memory.
 */
export class Saved<Value extends { images: ImagePart[] }> {
  #values: ReadonlyMap<string, Value> = new Map();
  readonly #listeners = new Set<() => void>();
  readonly #prefix: string;

  constructor(name: string) {
    this.#prefix = `turnwise.${name}.`;
  }

  /** Reads what is stored, and from then on what other tabs store. */
  async load(): Promise<void> {
    const read = (key: string | null): unknown => key?.startsWith(this.#prefix) && this.#read(key);
    addEventListener("storage", ({ key }) => read(key));
    await Promise.allSettled(Object.keys(localStorage).map(read));
  }

  readonly all = (): ReadonlyMap<string, Value> => this.#values;

  get(id: string): Value | undefined {
    return this.#values.get(id);
  }

  /** With `undefined`, the value is removed. */
  set(id: string, value: Value | undefined): void {
    const key = this.#prefix + id;
    const held = this.get(id)?.images ?? [];
    const images = value?.images ?? [];
    if (images !== held && images.length + held.length > 0) {
      (images.length > 0 ? database.set(key, images) : database.del(key)).catch(console.warn);
    }
    this.#hold(id, value);
    try {
      if (value) localStorage.setItem(key, JSON.stringify({ ...value, images: images.length }));
      else localStorage.removeItem(key);
    } catch (error) {
      console.warn(error);
    }
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  async #read(key: string): Promise<void> {
    const text = localStorage.getItem(key);
    const stored = text === null ? undefined : JSON.parse(text);
    const images = stored?.images > 0 ? await database.get<ImagePart[]>(key).catch(console.warn) : [];
    if (localStorage.getItem(key) !== text) return;
    this.#hold(key.slice(this.#prefix.length), stored && { ...stored, images: images ?? [] });
  }

  #hold(id: string, value: Value | undefined): void {
    const values = new Map(this.#values);
    if (value) values.set(id, value);
    else values.delete(id);
    this.#values = values;
    for (const listener of this.#listeners) listener();
  }
}

export function useSaved<Value extends { images: ImagePart[] }>(saved: Saved<Value>, id: string): Value | undefined {
  return useSyncExternalStore(saved.subscribe, () => saved.get(id));
}

export function useAllSaved<Value extends { images: ImagePart[] }>(saved: Saved<Value>): [string, Value][] {
  return [...useSyncExternalStore(saved.subscribe, saved.all)];
}
