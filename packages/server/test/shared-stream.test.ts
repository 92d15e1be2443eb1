import { expect, it } from "vitest";
import { approval, delta, done } from "./puppet.ts";
import { range, readEvents, scratch, startRig, texts, until } from "./rig.ts";

const titles = ({ current }) => current.sessions.map(({ title }) => title);

it("carries fifty sessions and a list on one connection, and one's end leaves the rest alone", async () => {
  const rig = await startRig();
  const streams = new Set();
  const counting = (url, init) => {
    if (url.endsWith("/events")) streams.add(init.signal);
    expect([...streams].filter(({ aborted }) => !aborted).length).toBeLessThanOrEqual(1);
    return fetch(url, init);
  };
  const client = rig.connect({ fetch: counting });
  const list = client.watchList();
  const sessions = await Promise.all(range(1, 50).map(() => client.create({ agent: "puppet" })));
  const turns = await Promise.all(sessions.map((session, index) => session.prompt(`${index}`)));
  expect(turns.map(texts)).toEqual(sessions.map((_, index) => [`${index}`, `echo: ${index}`]));

  const changes = [];
  sessions[1].watch(() => changes.push(sessions[1].connection));
  await client.delete(sessions[0].id);
  await until(() => sessions[0].connection.status === "detached" && list.current.sessions.length === 49);
  await sessions[1].prompt("still here");
  expect([changes, rig.errors]).toEqual([[], []]);
});

it("has a reader that stopped catch up from the store, with no gap", async () => {
  const rig = await startRig({ limits: { lagBytes: 2000 } });
  const { session } = await rig.hold();
  const body = { subscriptions: [{ key: "s", session: session.id }] };
  const reader = (await rig.server.fetch(rig.request("POST", "/events", { body }))).body.getReader();
  const read = await readEvents(reader, session.state.seq);
  for (const count of range(1, 10)) {
    rig.say(delta("m", "x".repeat(1000)));
    await until(() => session.state.item("m")?.text.length === count * 1000);
  }
  read.push(...(await readEvents(reader, session.state.seq)));
  expect(read.map(({ seq }) => seq)).toEqual(range(1, session.state.seq));
});

it("keeps a list up to date with another server's sessions, their requests and totals", async () => {
  const root = await scratch();
  const [rig, other] = [await startRig({ root }), await startRig({ root })];
  const start = (title, team = "a") => rig.client.create({ agent: "puppet", title, metadata: { team } });
  const oldest = await start("one");
  const list = other.client.watchList({ limit: 2, metadata: { team: "a" } });
  const found = other.client.watchList({ search: "attic" });
  await until(() => list.current.loaded && found.current.loaded);
  await start("unlisted", "b");
  await start("two");
  const three = await start("three");
  await until(() => `${titles(list)}` === "three,two" && list.current.hasMore);

  const turn = oldest.prompt("hold the attic door");
  await until(() => oldest.state.thread().turns[0]);
  rig.agents[0].say(approval("a"));
  const [request] = await until(() => list.current.sessions[0].requests);
  expect([titles(list), request.title]).toEqual([["one", "three"], "rm -r build"]);
  await rig.client.answer(oldest.id, request.id, { optionId: "yes" });
  rig.agents[0].say({ type: "usage", id: "u", usage: { inputTokens: 7, outputTokens: 3 } }, done);
  await turn;
  await until(() => list.current.sessions[0].idle);
  expect(list.current.sessions[0]).toMatchObject({ pendingRequests: 0, totals: { inputTokens: 7 } });
  expect(list.current.sessions[0].requests).toBeUndefined();
  expect(await until(() => found.current.sessions[0]?.snippet)).toContain("attic door");

  list.loadMore();
  await until(() => `${titles(list)}` === "one,three,two" && !list.current.hasMore);
  await rig.client.delete(three.id);
  await until(() => `${titles(list)}` === "one,two");
});

it("falls back to a stream for each session, and to asking for the list, on a server that lacks it", async () => {
  const rig = await startRig();
  const older = (url, init) => fetch(url.replace("/api/events", "/api/no-such-route"), init);
  const client = rig.connect({ fetch: older });
  const session = await client.create({ agent: "puppet", title: "Old" });
  expect(texts(await session.prompt("hi"))).toEqual(["hi", "echo: hi"]);
  const list = client.watchList();
  await until(() => list.current.loaded);
  expect([titles(list), list.current.connection]).toEqual([["Old"], { status: "live" }]);
});

it("ends a list whose filters are wrong, and nothing else on its connection", async () => {
  const rig = await startRig();
  const session = await rig.create();
  const wrong = rig.client.watchList({ search: "x".repeat(1001) });
  const wordy = rig.client.watchList({ search: range(1, 40).join(" ") });
  await until(() => wrong.current.connection.status === "detached" && wordy.current.connection.error);
  expect(wrong.current.connection.error.message).toBe("Invalid search: must be at most 1,000 characters.");
  expect([(await session.prompt("hi")).status, rig.errors]).toEqual(["completed", []]);
});
