import type { SessionEvent } from "@turnwise/core";
import { probe } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";
import { KeeperProcess } from "./inside/keeper-process.ts";
import { agentOf, type KeeperSetup, loadSetup } from "./inside/setup.ts";
import { type Order, type Outcome, outcomeOf } from "./protocol.ts";

/** The first read after an owner's death is what ends its work in the store. */
async function eventsToClose(store: Store, id: string, after: number): Promise<SessionEvent[]> {
  const events: SessionEvent[] = [];
  for await (const event of store.follow(id, { after })) {
    events.push(event);
    if (event.type === "session.closed") break;
  }
  return events;
}

function report(outcome: Outcome): Promise<unknown> {
  // A failed send is ignored, since the app may have died meanwhile.
  return new Promise((resolve) => process.send?.(outcome, undefined, undefined, resolve));
}

async function carryOut(order: Order, own: KeeperSetup | undefined): Promise<void> {
  const { job } = order;
  const load = (): ReturnType<typeof loadSetup> => loadSetup(order, own);
  if (job.type === "open") {
    const keeper = new KeeperProcess(job, load);
    await report(await outcomeOf(() => keeper.started));
    return keeper.finished;
  }
  const outcome = await outcomeOf(async () => {
    const setup = await load();
    try {
      if (job.type === "read") return await eventsToClose(setup.store, job.id, job.after);
      const { adapter, options } = await agentOf(setup, job.agent, job.options);
      return await probe(adapter, options);
    } finally {
      await setup.store.close();
    }
  });
  await report(outcome);
}

/**
 * Makes this process a keeper, and exits when that is done. Only an app that is bundled calls it: from the program that
 * it names as `command` of `createKeeper`. `setup` stands in for the setup module.
 */
export async function runKeeper(setup?: KeeperSetup): Promise<never> {
  if (!process.send) throw new Error("A keeper is started by `createKeeper`, and not by hand.");
  const order = await new Promise<Order | undefined>((resolve) => {
    process.once("message", resolve).once("disconnect", () => resolve(undefined));
    if (!process.connected) resolve(undefined);
  });
  if (order) await carryOut(order, setup);
  // The setup module may have left a timer or a connection behind.
  process.exit();
}
