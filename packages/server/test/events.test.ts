import { once } from "node:events";
import { get } from "node:http";
import { createStore } from "@turnwise/core/store";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { delta, done, message } from "./puppet.ts";
import { range, readEvents, scratch, startRig, until } from "./rig.ts";

/** Straight from the handler, so that no socket's buffer reads ahead. */
async function openStream(rig, id, cursor) {
  const headers = cursor ? { "Last-Event-ID": cursor } : {};
  return (await rig.server.fetch(rig.request("GET", `/sessions/${id}/events`, { headers }))).body.getReader();
}
const seqs = (events) => events.map(({ seq }) => seq);

describe("an event stream", () => {
  it("starts at the beginning, or after any event's id", async () => {
    const rig = await startRig();
    const session = await rig.create();
    await session.prompt("hi");
    await session.close();
    const { id, state } = session;
    const all = await readEvents(await openStream(rig, id), state.seq);
    expect(seqs(all)).toEqual(range(1, state.seq));
    for (const event of all.slice(0, -1)) {
      expect(await readEvents(await openStream(rig, id, event.id), state.seq)).toEqual(all.slice(event.seq));
    }
    const byQuery = await fetch(rig.request("GET", `/sessions/${id}/events?after=${all[2].id}`));
    expect(await readEvents(byQuery.body.getReader(), state.seq)).toEqual(all.slice(3));
  });

  it("refuses a cursor of another log, one past the end, and one that is none", async () => {
    const rig = await startRig();
    const create = async (key) =>
      (await rig.call("POST", "/sessions", { body: { agent: "puppet" }, headers: { "Idempotency-Key": key } })).body;
    const [mine, other] = [await create("a"), await create("b")];
    const answer = async (cursor) => {
      const { status, body } = await rig.call("GET", `/sessions/${mine.id}/events`, {
        headers: { "Last-Event-ID": cursor },
      });
      return [status, body.error.code];
    };
    expect(await answer(`${other.logId}:1`)).toEqual([409, "foreign_cursor"]);
    expect(await answer(`${mine.logId}:999`)).toEqual([409, "foreign_cursor"]);
    for (const cursor of ["1", `${mine.logId}:-1`, `${mine.logId}:1.5`])
      expect(await answer(cursor)).toEqual([400, "invalid_argument"]);
  });

  it("drops a reader that stops, which then catches up, while others go on", async () => {
    const rig = await startRig({ limits: { lagBytes: 20_000 } });
    const { session } = await rig.hold();
    const reader = await openStream(rig, session.id);
    const read = await readEvents(reader, session.state.seq);
    rig.say(delta("m", ""));
    read.push(...(await readEvents(reader, read.length + 1)));
    const connections = [];
    await until(() => session.connection.status === "live");
    session.watch(() => connections.push(session.connection));

    for (let count = 1; count <= 40; count++) {
      rig.say(delta("m", "x".repeat(1000)));
      await until(() => session.state.item("m")?.text.length === count * 1000);
    }
    const held = await readEvents(reader);
    expect(held.length).toBeLessThanOrEqual(1);
    read.push(...held);
    read.push(...(await readEvents(await openStream(rig, session.id, read.at(-1).id), session.state.seq)));
    expect(seqs(read)).toEqual(range(1, session.state.seq));
    expect(connections).toEqual([]);
  });

  it("drops a socket that nobody reads, having sent it no more than the system buffers", async () => {
    const rig = await startRig({ limits: { streams: 2 } });
    const { session } = await rig.hold();
    const { url, headers } = rig.request("GET", `/sessions/${session.id}/events`);
    const [stalled] = await once(get(url, { headers: Object.fromEntries(headers) }), "response");
    const hasPlace = async () => {
      const response = await rig.server.fetch(rig.request("GET", `/sessions/${session.id}/events`));
      await response.body.cancel();
      return response.ok;
    };
    await until(() => session.connection.status === "live");
    rig.say(delta("m", "first"));
    await until(() => session.state.item("m"));

    let pieces = 0;
    for (; pieces < 400 && !(await hasPlace()); pieces++) {
      rig.say(message(`m${pieces}`, "x".repeat(250_000)));
      await until(() => session.state.item(`m${pieces}`));
    }
    const read = await readEvents(ReadableStream.from(stalled).getReader());
    expect(pieces).toBeGreaterThan(4);
    expect(pieces).toBeLessThan(400);
    expect(read.length).toBeLessThan(session.state.seq);
    read.push(...(await readEvents(await openStream(rig, session.id, read.at(-1).id), session.state.seq)));
    expect(seqs(read)).toEqual(range(1, session.state.seq));
  });

  it("reads a history of large events from the store once, even for a reader that asks ahead", async () => {
    let reads = 0;
    const wrap = (store) => ({ ...store, events: (...args) => ++reads && store.events(...args) });
    const rig = await startRig({ wrap });
    const { session } = await rig.hold();
    rig.say(...range(1, 8).map(() => delta("m", "x".repeat(300_000))));
    await until(() => session.state.item("m")?.text.length === 2_400_000);
    reads = 0;
    const reader = await openStream(rig, session.id);
    const asked = range(1, 4).map(() => reader.read());
    const events = await readEvents({ read: () => asked.shift() ?? reader.read() }, session.state.seq);
    expect([seqs(events), reads]).toEqual([range(1, session.state.seq), 1]);
  });

  it("lets other work run while a fast reader takes a long history", async () => {
    const rig = await startRig();
    const { session } = await rig.hold();
    rig.say(...range(1, 3).map(() => delta("m", "x".repeat(300_000))));
    await until(() => session.state.item("m")?.text.length === 900_000);
    const reader = await openStream(rig, session.id);
    let ran = false;
    setImmediate(() => {
      ran = true;
    });
    await readEvents(reader, session.state.seq);
    expect(ran).toBe(true);
  });

  it("lets a reader take a long history at its own pace while the session streams", async () => {
    const rig = await startRig({ limits: { lagBytes: 2000 } });
    const { session } = await rig.hold();
    const more = async (count) => {
      const length = (session.state.item("m")?.text.length ?? 0) + count * 1000;
      rig.say(...range(1, count).map(() => delta("m", "x".repeat(1000))));
      await until(() => session.state.item("m")?.text.length === length);
    };
    await more(1000);
    const reader = await openStream(rig, session.id);
    const read = await readEvents(reader, 1);
    expect(read.length).toBeLessThan(500);
    for (let round = 0; round < 5; round++) await more(3);
    read.push(...(await readEvents(reader, session.state.seq)));
    expect(seqs(read)).toEqual(range(1, session.state.seq));
  });

  it("is one of a limited number, and frees its place when the reader leaves", async () => {
    const rig = await startRig({ limits: { streams: 1 } });
    const { id } = (await rig.call("POST", "/sessions", { body: { agent: "puppet" } })).body;
    const open = (init) => fetch(rig.request("GET", `/sessions/${id}/events`, init));
    expect((await fetch(rig.request("HEAD", `/sessions/${id}/events`))).status).toBe(200);
    const leave = new AbortController();
    const request = rig.request("GET", `/sessions/${id}/events`);
    const first = await fetch(request, { signal: leave.signal });
    expect([first.status, (await open()).status]).toEqual([200, 429]);
    leave.abort();
    await until(async () => (await open()).ok);
  });

  it("keeps no place for a reader that left before the answer", async () => {
    let hold: () => Promise<unknown> = async () => {};
    const wrap = (store) => ({ ...store, get: (id) => hold().then(() => store.get(id)) });
    const rig = await startRig({ limits: { streams: 1 }, wrap });
    const { id } = (await rig.call("POST", "/sessions", { body: { agent: "puppet" } })).body;
    const { url, headers } = rig.request("GET", `/sessions/${id}/events`);
    const request = get(url, { headers: Object.fromEntries(headers) }).on("error", () => {});
    await new Promise((resolve) => {
      hold = async () => {
        hold = async () => {};
        request.destroy();
        await rig.call("GET", "/config");
        resolve();
      };
    });
    await until(async () => (await fetch(url, { headers })).ok);
  });

  it("sends nothing that a failed store didn't keep, and says why it stopped", async () => {
    let full = false;
    const wrap = ({ driver }) =>
      createStore({
        ...driver,
        write: (change) => (full ? Promise.reject(new Error("The disk is full.")) : driver.write(change)),
      });
    const rig = await startRig({ wrap });
    const { session, turn } = await rig.hold();
    await until(() => session.connection.status === "live");
    full = true;
    rig.say(delta("m", "lost"));
    await until(() => session.connection.error?.code === "store_error");
    await expect(session.interrupt()).rejects.toThrow("The disk is full.");
    expect(rig.errors).toMatchObject([{ code: "store_error" }]);
    full = false;
    expect((await turn).status).toBe("interrupted");
    await until(() => session.state.status === "closed");
    expect(session.snapshot()).toEqual(await rig.store.snapshot(session.id));
  });
});

describe("a client that loses its connection", () => {
  it("gets each event once, wherever the bytes are cut", async () => {
    const rig = await startRig();
    const cuts = fc.sample(fc.integer({ min: 400, max: 1500 }), { seed: 6, numRuns: 1000 });
    let connections = 0;
    const cutting = async (url, init) => {
      const response = await fetch(url, init);
      if (!url.endsWith("/events")) return response;
      let left = cuts[connections++];
      const cut = new TransformStream({
        transform(bytes, controller) {
          for (let at = 0; at < Math.min(left, bytes.length); at += 7)
            controller.enqueue(bytes.subarray(at, Math.min(at + 7, left)));
          left -= bytes.length;
          if (left <= 0) controller.terminate();
        },
      });
      return new Response(response.body.pipeThrough(cut), response);
    };
    const { session: direct } = await rig.hold();
    const session = await rig.connect({ fetch: cutting }).open(direct.id);
    const from = session.state.seq;
    const heard = [];
    session.subscribe((event) => heard.push(event));
    for (const index of range(1, 60)) rig.say(delta("m", `😀é${index} `));
    rig.say(done);
    await session.idle();
    expect(connections).toBeGreaterThan(5);
    expect(seqs(heard)).toEqual(range(from + 1, session.state.seq));
    expect(session.snapshot()).toEqual(await rig.store.snapshot(session.id));
  });

  it("carries on across a restart of the server", async () => {
    const root = await scratch();
    const first = await startRig({ root });
    const { session, turn } = await first.hold();
    first.say(delta("m", "half"));
    await first.close();
    await until(() => session.connection.error?.code === "unreachable");
    const resumed = session.resume();
    const second = await startRig({ root, port: first.port });
    await resumed;
    expect(await turn).toMatchObject({ status: "interrupted", items: [{}, { text: "half" }] });
    await session.prompt("again");
    await session.idle();
    expect(session.connection).toEqual({ status: "live" });
    expect(session.snapshot()).toEqual(await second.store.snapshot(session.id));
  });

  it("takes nothing from another session that now has the same id", async () => {
    const create = { body: { agent: "puppet" }, headers: { "Idempotency-Key": "k" } };
    const [first, second] = [await startRig(), await startRig()];
    const { id } = (await first.call("POST", "/sessions", create)).body;
    expect((await second.call("POST", "/sessions", create)).body.id).toBe(id);
    await (await second.client.open(id)).prompt("a longer log");
    const moved = (url, init) => fetch(url.endsWith("/events") ? url.replace(first.url, second.url) : url, init);
    const session = await first.connect({ fetch: moved }).open(id);
    await until(() => session.connection.status === "detached");
    expect([session.connection.error.code, session.state.thread().turns]).toEqual(["foreign_cursor", []]);
  });

  it("gives up, and says why, when the token has changed", async () => {
    const root = await scratch();
    const first = await startRig({ root });
    const session = await first.create();
    await first.close();
    await startRig({ root, port: first.port, token: "another" });
    await until(() => session.connection.status === "detached");
    expect(session.connection.error).toEqual({ code: "unauthorized", message: "The token is wrong." });
    await expect(session.prompt("x")).rejects.toMatchObject({ code: "unauthorized" });
  });
});
