/** Tells of changes to a store's sessions. For a driver that can't, it tells of those that this process makes. */
import { Listeners } from "../state/listeners.ts";
import type { StoreDriver } from "./driver.ts";

const localListeners = new WeakMap<StoreDriver, Listeners<string | undefined>>();

export function announceChange(driver: StoreDriver, id: string): void {
  localListeners.get(driver)?.emit(id);
}

export function watchSessions(driver: StoreDriver, listener: (id?: string) => void): () => void {
  // A listener that throws must not fail the write that woke it.
  const listeners = localListeners.get(driver) ?? new Listeners<string | undefined>(console.error);
  const remove = listeners.add(listener);
  if (driver.watchAll) return driver.watchAll((id) => listeners.emit(id));
  localListeners.set(driver, listeners);
  return remove;
}
