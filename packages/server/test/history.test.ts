import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { delta, done, message } from "./puppet.ts";
import { range, startRig, until } from "./rig.ts";

const itemIds = (session) =>
  session.snapshot().threads.flatMap(({ turns }) => turns.flatMap(({ items }) => items.map(({ id }) => id)));
const subagent = (id) => ({ type: "item", id, kind: "subagent", description: id, background: true });
const shell = (id, text) => [
  { type: "item", id, kind: "command", command: "make" },
  { type: "output", id, mode: "append", text },
];

/** Holds back the answer to each load until `meanwhile` is done. */
function delaying(meanwhile) {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (url.includes("before=") || url.includes("/items/")) await meanwhile();
    return response;
  };
}

describe("a long session", () => {
  it("opens at its last page, and loads the rest into the same state", async () => {
    const rig = await startRig();
    const whole = await rig.create();
    for (const index of range(1, 6)) await whole.prompt(`prompt ${index}`);
    await whole.idle();
    const session = await rig.client.open(whole.id, { pageSize: 5 });
    expect([itemIds(session), session.hasEarlier]).toEqual([itemIds(whole).slice(-5), true]);

    const last = session.state.item(itemIds(whole).at(-1));
    const heard = [];
    session.state.onRestore(() => heard.push([itemIds(session).length, session.hasEarlier]));
    await Promise.all([session.loadEarlier(), session.loadEarlier()]);
    await session.loadEarlier();
    await session.loadEarlier();
    expect(heard).toEqual([
      [10, true],
      [12, false],
    ]);
    expect(session.snapshot()).toEqual(whole.snapshot());
    expect(session.state.item(last.id)).toBe(last);
  });

  it("loads an output on demand, with what arrives during the load", async () => {
    const rig = await startRig();
    const { session: whole } = await rig.hold();
    rig.say(...shell("c", "é".repeat(5000)));
    await until(() => whole.state.item("c"));
    await whole.interrupt();
    const meanwhile = async () => {
      rig.say({ type: "output", id: "c", mode: "append", text: "late" });
      await until(() => session.state.item("c").output.endsWith("late"));
    };
    const session = await rig.connect({ fetch: delaying(meanwhile) }).open(whole.id);
    expect([session.omitted("c"), session.state.item("c").output.length]).toEqual([10_000, 1024]);
    await session.loadOutput("c");
    expect([session.omitted("c"), session.state.item("c").output]).toEqual([undefined, `${"é".repeat(5000)}late`]);
  });

  it("shows a subagent from before its first page as soon as that runs again", async () => {
    const rig = await startRig();
    const { session: whole, turn } = await rig.hold();
    rig.say(
      subagent("old"),
      { type: "item.end", id: "old", status: "completed" },
      ...range(1, 20).map((index) => message(`m${index}`)),
      done,
    );
    await turn;
    const session = await rig.client.open(whole.id, { pageSize: 3 });
    expect(session.state.item("old")).toBeUndefined();
    rig.say({ type: "rerun", id: "old", run: "2" }, { ...delta("more", "back "), thread: "old" });
    await until(() => session.state.item("old")?.status === "running");
    rig.say(delta("more", "again"));
    await until(() => session.state.item("more")?.text === "back again");
  });

  it("keeps its order when a late item belongs before one that is not loaded", async () => {
    const rig = await startRig();
    const { session: whole } = await rig.hold();
    rig.say(...range(1, 4).map((index) => message(`m${index}`)));
    await until(() => whole.state.item("m4"));
    let lastPages = 0;
    const overtaken = async (url, init) => {
      const response = await fetch(url, init);
      if (url.endsWith("/page?limit=1") && ++lastPages === 2) await until(() => !session.hasEarlier);
      return response;
    };
    const session = await rig.connect({ fetch: overtaken }).open(whole.id, { pageSize: 1 });
    rig.say(message("first", "first", { after: "m2" }));
    await until(() => lastPages === 2);
    rig.say(message("a"), message("b"), message("late", "late", { after: "m1" }));
    await until(() => session.state.item("late"));
    while (session.hasEarlier) await session.loadEarlier();
    const order = ["m1", "late", "m2", "first", "m3", "m4", "a", "b"];
    await vi.waitFor(() => expect(itemIds(session).slice(1)).toEqual(order), { timeout: 30_000 });
  });

  it("ends up as the store has it, whatever happens between and during loads", async () => {
    const rig = await startRig();
    const step = fc.record({ kind: fc.integer({ min: 0, max: 8 }), pick: fc.nat() });
    const bursts = fc.array(fc.array(step, { minLength: 4, maxLength: 12 }), { minLength: 4, maxLength: 8 });
    const property = fc.asyncProperty(bursts, fc.integer({ min: 1, max: 4 }), async (plan, pageSize) => {
      const { session: whole } = await rig.hold();
      const made = { message: [], child: [], command: [] };
      let count = 0;
      const factsOf = ({ kind, pick }) => {
        const id = `i${count++}`;
        const add = (list) => made[list][made[list].push(id) - 1];
        const old = (list) => made[list][pick % made[list].length];
        if (kind === 1) return [subagent(add("child"))];
        if (kind === 2) return [done, { type: "turn.start", origin: "agent" }];
        if (kind === 3)
          return [...shell(add("command"), "o".repeat(2000)), { type: "item.end", id, status: "completed" }];
        if (kind === 4 && old("child")) return [message(id, id, { thread: old("child") })];
        if (kind === 5 && old("child")) return [{ type: "item.end", id: old("child"), status: "completed" }];
        if (kind === 6 && old("child")) return [{ type: "rerun", id: old("child"), run: id }];
        if (kind === 7 && old("message")) return [message(id, id, { after: old("message") })];
        if (kind === 8 && old("message")) return [message(old("message"), "revised".repeat(count))];
        return [message(add("message"))];
      };
      const pending = [...plan];
      const burst = async () => {
        if (pending.length === 0) return;
        const title = `${pending.length}`;
        rig.say(...pending.shift().flatMap(factsOf), { type: "info", title });
        // Loads overlap, so a later burst may have replaced the title already.
        await until(() => Number(whole.state.info.title) <= Number(title));
      };
      await burst();
      await burst();
      const session = await rig.connect({ fetch: delaying(burst) }).open(whole.id, { pageSize });
      await burst();
      while (session.hasEarlier) await session.loadEarlier();
      while (pending.length > 0) await burst();
      await session.close();
      for (const id of made.command) await session.loadOutput(id);
      const stored = await rig.store.snapshot(whole.id);
      await vi.waitFor(() => expect(session.snapshot()).toEqual(stored), { timeout: 30_000 });
      for (const each of [session, whole]) each.detach();
    });
    await fc.assert(property, { seed: 6, numRuns: 25, endOnFailure: true });
  });
});
