import { randomUUID } from "node:crypto";
import { createStore } from "@turnwise/core/store";
import { test } from "vitest";
import { storeSuite } from "../src/stores.ts";

/** A third party's driver with none of the contract's optional members, as the first release had it. */
class PlainDriver {
  contract = 1;
  #db;
  #tokens = new Set();
  #closed = false;

  constructor(db) {
    this.#db = db;
  }

  get #sessions() {
    if (this.#closed) throw Object.assign(new Error("The store is closed."), { code: "store_error" });
    return this.#db.sessions;
  }

  async list({ words, before, limit, agent, agentSessionId, cwd, status }) {
    const wanted = Object.entries({ agent, agentSessionId, cwd, status }).filter(([, value]) => value !== undefined);
    return [...this.#sessions.values()]
      .filter(({ row }) => row.recency < before && wanted.every(([field, value]) => row[field] === value))
      .filter(({ row, parts }) =>
        words.every((word) => [row, ...parts.values()].some(({ search }) => search?.includes(word))),
      )
      .sort((a, b) => (a.row.recency < b.row.recency ? 1 : -1))
      .slice(0, limit)
      .map(({ row: { revision, data } }) => ({ revision, data }));
  }

  async read(id, use) {
    const { row, events, parts } = this.#sessions.get(id) ?? {};
    const select = ({ keys, live, before, limit }) => {
      if (keys) return keys.flatMap((key) => parts.get(key) ?? []);
      const all = [...parts.values()].filter((part) => (live ? part.live : part.position < before));
      return all.sort((a, b) => (a.position < b.position ? 1 : -1)).slice(0, limit);
    };
    return (
      row &&
      use({
        session: row,
        events: async (after, through) => events.slice(after, through),
        parts: async (query) => select(query).map((part) => ({ ...part, body: query.bodies ? part.body : null })),
      })
    );
  }

  async write({ expected, session, events, put, drop }) {
    const known = this.#sessions.get(session.id);
    if (known?.row.revision !== expected) return false;
    const parts = new Map([...(known?.parts ?? []), ...put.map((part) => [part.key, part])]);
    for (const key of drop) parts.delete(key);
    this.#sessions.set(session.id, { row: session, events: [...(known?.events ?? []), ...events], parts });
    return this.#wake();
  }

  async remove(id, expected) {
    return this.#sessions.get(id)?.row.revision === expected && this.#sessions.delete(id) && this.#wake();
  }

  async lease() {
    const token = randomUUID();
    for (const tokens of [this.#tokens, this.#db.leases]) tokens.add(token);
    return { token, release: async () => void this.#db.leases.delete(token) };
  }

  async isLeased(token) {
    return this.#db.leases.has(token);
  }

  watch(_id, wake) {
    this.#db.wakes.add(wake);
    return () => this.#db.wakes.delete(wake);
  }

  async close() {
    this.#closed = true;
    for (const token of this.#tokens) this.#db.leases.delete(token);
  }

  #wake() {
    for (const wake of this.#db.wakes) wake();
    return true;
  }
}

test.each(storeSuite)("a driver with no optional member $name", ({ run }) => {
  const db = { sessions: new Map(), leases: new Set(), wakes: new Set() };
  return run(async (options) => createStore(new PlainDriver(db), options));
});
