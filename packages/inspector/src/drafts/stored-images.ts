/**
 * The images of drafts, in IndexedDB, where a reload aborts a write. Each image is written once, and values in local
 * storage refer to it by its key. So a draft that moves from one value to another writes no image.
 */
import type { ImagePart } from "@turnwise/core";
import * as database from "idb-keyval";
import { newId } from "./id.ts";

const PREFIX = "turnwise.image.";
/** Another tab may be about to refer to an image that is younger. */
const UNUSED_AFTER_MS = 60_000;

const keys = new WeakMap<ImagePart, string>();
const writes = new WeakMap<ImagePart, Promise<void>>();

/** An image has a key once its write is committed. */
export function keyOf(image: ImagePart): string | undefined {
  return keys.get(image);
}

/** Resolves when the write is over. An image that the browser refuses stays without a key. */
export function storeImage(image: ImagePart): Promise<void> {
  let write = writes.get(image);
  if (!write) {
    const key = `${PREFIX}${Date.now()}.${newId()}`;
    write = put(key, image).catch(console.warn);
    writes.set(image, write);
  }
  return write;
}

async function put(key: string, image: ImagePart): Promise<void> {
  await database.set(key, image);
  keys.set(image, key);
}

export async function readImage(key: string): Promise<ImagePart | undefined> {
  const image = await database.get<ImagePart>(key);
  if (!image) return undefined;
  keys.set(image, key);
  writes.set(image, Promise.resolve());
  return image;
}

function isInUse(key: string): boolean {
  return Object.values(localStorage).some((text: string) => text.includes(key));
}

export function removeIfUnused(image: ImagePart): void {
  const key = keys.get(image);
  if (key === undefined || isInUse(key)) return;
  keys.delete(image);
  writes.delete(image);
  database.del(key).catch(console.warn);
}

/** Removes the images whose removal a reload cut short. */
export async function removeUnusedImages(): Promise<void> {
  const own = (await database.keys()).map(String).filter((key) => key.startsWith(PREFIX));
  const old = own.filter((key) => Date.now() - Number.parseInt(key.slice(PREFIX.length), 10) > UNUSED_AFTER_MS);
  await database.delMany(old.filter((key) => !isInUse(key)));
}
