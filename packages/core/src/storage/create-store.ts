import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { TurnwiseError } from "../model/errors.ts";
import { announceChange, watchSessions } from "./changes.ts";
import { runningElsewhere } from "./claim.ts";
import type { StoreDriver } from "./driver.ts";
import { findLog, follow, readEvents } from "./follow.ts";
import { notFound } from "./head.ts";
import { checkCursor, checkLimit, listSessions } from "./list.ts";
import { readPage, readSnapshot } from "./page.ts";
import { END, keyOf } from "./parts.ts";
import { readHead, recoverToRead } from "./recovery.ts";
import type { SessionSummary, Store, StoredPrompt, StoreOptions } from "./store.ts";
import { update } from "./update.ts";
import { readView, type View } from "./view.ts";

async function readPrompt(view: View, id: string): Promise<StoredPrompt | undefined> {
  const [found] = await view.parts({ keys: [keyOf("prompt", id)], bodies: false });
  if (found?.part.kind !== "prompt") return undefined;
  const { seq, turnId, error, queued } = found.part;
  const [event] = await view.events(seq - 1, seq);
  if (event?.type !== "prompt.queued") return undefined;
  const refusal = error && { error, ...(queued && { unsent: true }) };
  return { ...event.prompt, ...(turnId !== undefined && { turnId }), ...refusal };
}

/** Makes a store of a database. Only a package that adds a kind of store calls this. */
export function createStore(driver: StoreDriver, { owner = `${hostname()}:${process.pid}` }: StoreOptions = {}): Store {
  if (driver.contract !== 1) {
    const versions = `This store is written for version ${driver.contract} of the driver contract, and this core has 1`;
    throw new TurnwiseError("unsupported", `${versions}. Upgrade @turnwise/core.`);
  }
  const closed = new AbortController();
  setMaxListeners(0, closed.signal);
  const deleteListeners = new Set<(session: SessionSummary) => unknown>();
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closed.abort();
    closing ??= driver.close();
    return closing;
  };

  /** A session with no owner, the usual case, takes one transaction. */
  const read = async <Result>(id: string, use: (view: View) => Promise<Result>): Promise<Result> => {
    const first = await readView(driver, id, async (view) =>
      view.head.lease === undefined ? { value: await use(view) } : view,
    );
    if ("value" in first) return first.value;
    await recoverToRead(driver, first);
    return readView(driver, id, use);
  };

  return {
    owner,
    driver,
    list: (options = {}) => listSessions(driver, options),
    get: async (id) => (await recoverToRead(driver, await readHead(driver, id)))?.head.summary,
    snapshot: (id) => read(id, readSnapshot),
    async page(id, { limit = 100, before = END } = {}) {
      checkLimit(limit);
      checkCursor(before, /^[A-K][0-9A-Za-z]+~$/);
      return read(id, (view) => readPage(view, limit, before));
    },
    item: (id, itemId) =>
      read(id, async (view) => {
        const [found] = await view.parts({ keys: [keyOf("item", itemId)], bodies: true });
        if (found?.part.kind === "item") return { item: found.part.item, seq: view.head.summary.seq };
        throw new TurnwiseError("not_found", `Session ${JSON.stringify(id)} has no item ${JSON.stringify(itemId)}.`);
      }),
    prompt: (id, promptId) => read(id, (view) => readPrompt(view, promptId)),
    async *events(id, { after = 0, signal } = {}) {
      for await (const event of readEvents(driver, await findLog(driver, id, after), after)) {
        if (signal?.aborted) return;
        yield event;
      }
    },
    follow: (id, options = {}) => follow(driver, id, options, closed.signal),
    async delete(id) {
      for (;;) {
        // No recovery first: deleting is how a full disk is freed.
        const found = await readHead(driver, id);
        if (!found) throw notFound(id);
        if (found.head.lease !== undefined && (await driver.isLeased(found.head.lease)))
          throw runningElsewhere(found.head);
        if (!(await driver.remove(id, found.revision))) continue;
        announceChange(driver, id);
        // The session is gone whatever a listener does, so its failure is not the caller's.
        const calls = Array.from(deleteListeners, async (listener) => listener(found.head.summary));
        await Promise.all(calls.map((call) => call.catch(console.error)));
        return;
      }
    },
    update: (id, changes) => update(driver, id, changes),
    watch: (listener) => watchSessions(driver, listener),
    onDelete(listener) {
      deleteListeners.add(listener);
      return () => void deleteListeners.delete(listener);
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
