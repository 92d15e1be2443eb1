import { TurnwiseError } from "../model/errors.ts";
import type { Lease } from "./driver.ts";
import { type Head, notFound } from "./head.ts";
import { readHead, recoverIfOwnerDied } from "./recovery.ts";
import type { Store } from "./store.ts";
import { readView } from "./view.ts";
import { Writer } from "./writer.ts";

/** The sole right to write a session. */
export interface Claim {
  writer: Writer;
  lease: Lease;
}

export function runningElsewhere({ summary }: Head): TurnwiseError {
  return new TurnwiseError("conflict", `Session ${JSON.stringify(summary.id)} is running in ${summary.owner?.name}.`);
}

/** Offers the writer that `next` gives until one commits. Each miss means that another process got something done. */
async function claim(store: Store, next: () => Promise<Writer | undefined>): Promise<Claim> {
  const lease = await store.driver.lease();
  try {
    for (;;) {
      const writer = await next();
      if (!writer) continue;
      writer.head.lease = lease.token;
      writer.head.summary.owner = { name: store.owner, since: Date.now() };
      if (await writer.commit()) return { writer, lease };
    }
  } catch (error) {
    await lease.release();
    throw error;
  }
}

export function claimNew(store: Store, head: Head): Promise<Claim> {
  const { driver } = store;
  const { id } = head.summary;
  return claim(store, async () => {
    const found = await recoverIfOwnerDied(driver, await readHead(driver, id));
    if (!found) return new Writer(driver, head);
    if (found.head.lease !== undefined) throw runningElsewhere(found.head);
    throw new TurnwiseError("conflict", `A session is already stored as ${JSON.stringify(id)}.`);
  });
}

/** With no `agent`, as in a hand-over, any session will do. */
export function checkAgent({ summary }: Head, agent: string | undefined): void {
  if (agent === undefined || summary.agent === agent) return;
  const session = `Session ${JSON.stringify(summary.id)} is a conversation with ${summary.agent}`;
  throw new TurnwiseError("invalid_argument", `${session}, so ${agent} can't continue it.`);
}

export function claimStored(store: Store, id: string, agent: string | undefined): Promise<Claim> {
  const { driver } = store;
  return claim(store, async () => {
    const found = await recoverIfOwnerDied(driver, await readHead(driver, id));
    if (!found) throw notFound(id);
    checkAgent(found.head, agent);
    if (found.head.lease !== undefined) throw runningElsewhere(found.head);
    return readView(driver, id, (view) => (view.head.lease === undefined ? Writer.after(driver, view) : undefined));
  });
}
