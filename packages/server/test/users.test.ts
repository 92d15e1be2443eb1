import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { approval, recordingOf } from "./puppet.ts";
import { scratch, startTeam, until } from "./rig.ts";

const idsOf = ({ sessions }) => sessions.map(({ id }) => id);

/** A valid body for each route that needs one, so that a request gets as far as the session. */
const BODIES = {
  prompt: { prompt: "x" },
  steer: { prompt: "x" },
  answer: { optionId: "yes" },
  setOption: { value: "x" },
  handOver: { agent: "puppet" },
  renameSession: { title: "x" },
};

/** Ann's session, with a waiting request, and her recording. */
async function startWithSecrets(options) {
  const rig = await startTeam(options);
  const create = { agent: "puppet", prompt: "hold the secret", promptId: "p", metadata: { team: "a" }, key: "k" };
  const session = await rig.ann.create(create);
  await until(() => session.state.thread().turns[0]);
  rig.say(approval("a"));
  const request = await until(() => session.state.requests[0]);
  const recording = await rig.ann.addRecording(recordingOf());
  const { paths } = (await rig.callAs("bob", "GET", "/openapi.json")).body;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
  const values = { requestId: request.id, promptId: "p", itemId: "p", turnId: session.state.thread().turns[0].id };
  async function attempt({ method, path, operationId }, id) {
    const route = path.slice("/api".length).replace(/{(\w+)}/g, (_, name) => ({ ...values, id })[name] ?? "model");
    const response = await fetch(
      rig.request(method, route, { body: BODIES[operationId], headers: { Authorization: "Bearer bob" } }),
    );
    const text = response.ok ? await response.body.cancel() : await response.text();
    return [operationId, response.status, text?.replaceAll(id, "ID")];
  }
  return { rig, session, recording, routes, attempt };
}

describe("every route of the OpenAPI document", () => {
  it("treats another user's session as one that doesn't exist", async () => {
    const { rig, session, recording, routes, attempt } = await startWithSecrets();
    const before = await rig.store.snapshot(session.id);
    const checksOfOtherRoutes = {
      getConfig: async () => expect((await rig.bob.config()).user).toBe("bob"),
      probeAgent: async () => expect(JSON.stringify(await rig.bob.probe("puppet"))).not.toContain("secret"),
      async listSessions() {
        for (const query of [
          {},
          { search: "secret" },
          { search: "attic" },
          { metadata: { team: "a" } },
          { shared: true },
        ]) {
          expect(idsOf(await rig.bob.list(query))).toEqual([]);
          expect(idsOf(await rig.ann.list(query))).not.toEqual([]);
        }
      },
      async streamMany() {
        const subscriptions = [session.id, recording.id, "none"].map((id) => ({ key: "k", session: id }));
        const init = { body: { subscriptions }, headers: { Authorization: "Bearer bob" } };
        const reader = (await rig.server.fetch(rig.request("POST", "/events", init))).body.getReader();
        const text = new TextDecoder().decode((await reader.read()).value);
        await reader.cancel();
        expect([text.match(/event: end\n.*not_found/g).length, text.includes("event: open")]).toEqual([3, false]);
        const list = rig.bob.watchList({ shared: true });
        await until(() => list.current.loaded);
        const others = await rig.ann.start({ agent: "puppet" });
        const own = await rig.bob.start({ agent: "puppet" });
        await until(() => list.current.sessions.length > 0);
        expect(idsOf(list.current)).toEqual([own.id]);
        await Promise.all([rig.ann.delete(others.id), rig.bob.delete(own.id)]);
      },
      async createSession() {
        const own = await rig.bob.start({ agent: "puppet", key: "k" });
        expect(own).toMatchObject({ user: "bob", turns: 0 });
        await rig.bob.delete(own.id);
      },
      async addRecording() {
        const own = await rig.bob.addRecording(recordingOf());
        expect(own.id).not.toBe(recording.id);
        await rig.bob.delete(own.id);
      },
    };

    for (const route of routes) {
      expect((await rig.callAs("nobody", route.method, route.path.slice("/api".length))).status).toBe(401);
      if (!route.path.includes("{id}")) {
        expect(checksOfOtherRoutes, "a route with no session in its path needs its own check").toHaveProperty(
          route.operationId,
        );
        await checksOfOtherRoutes[route.operationId]();
        continue;
      }
      const missing = await attempt(route, "none-such");
      expect(missing.slice(0, 2)).toEqual([route.operationId, 404]);
      for (const { id } of [session, recording]) expect(await attempt(route, id)).toEqual(missing);
    }
    expect(await rig.store.snapshot(session.id)).toEqual(before);
    expect(idsOf(await rig.ann.list())).toEqual([recording.id, session.id]);
  });

  it("lets a reader read, and change nothing", async () => {
    const { rig, session, routes, attempt } = await startWithSecrets({ access: () => "read" });
    const before = await rig.store.snapshot(session.id);
    for (const route of routes.filter(({ path }) => path.includes("{id}"))) {
      const reads = route.method === "GET" && route.operationId !== "listAgentSessions";
      const status = route.operationId === "getDiff" ? 422 : reads ? 200 : 403;
      expect((await attempt(route, session.id)).slice(0, 2)).toEqual([route.operationId, status]);
    }
    expect(await rig.store.snapshot(session.id)).toEqual(before);
  });
});

it("a driver answers under their own name, and runs the session with its owner's options", async () => {
  const options = async ({ user, metadata }) => ({ env: { WHO: `${user.id} ${metadata.team}` }, replaceEnv: true });
  const access = ({ session }) => (session.metadata?.team === "a" ? "drive" : undefined);
  const { rig, session } = await startWithSecrets({ access, agent: { options } });
  const closed = [];
  session.subscribe((event) => event.type === "request.closed" && closed.push(event.user));
  const driven = await rig.bob.open(session.id);
  await driven.answer(driven.state.requests[0].id, { optionId: "yes", user: "ann" });
  expect(await until(() => closed[0])).toBe("bob");
  await driven.close();
  await driven.resume();
  await expect(rig.bob.delete(session.id)).rejects.toMatchObject({ code: "forbidden" });
  const copy = await rig.bob.fork(session.id, { agent: "puppet" });
  expect([driven.access, copy.user, copy.access]).toEqual(["drive", "bob", "own"]);
  expect(rig.agents.map(({ env }) => env.WHO)).toEqual(["ann a", "ann a", "bob a"]);

  await rig.ann.start({ agent: "puppet" });
  expect(idsOf(await rig.bob.list())).toEqual([copy.id]);
  const first = await rig.bob.list({ shared: true, limit: 1 });
  const second = await rig.bob.list({ shared: true, limit: 1, cursor: first.next });
  expect([...idsOf(first), ...idsOf(second)]).toEqual([copy.id, session.id]);
});

it("a stream ends for a user whose grant is taken back", async () => {
  let granted = "read";
  const rig = await startTeam({ access: () => granted, limits: { reauthenticateMs: 50 } });
  const session = await rig.bob.open((await rig.ann.start({ agent: "puppet" })).id);
  await until(() => session.connection.status === "live");
  granted = undefined;
  await until(() => session.connection.status === "detached");
  expect(session.connection.error.code).toBe("not_found");
});

it("folders and limits are each user's own", async () => {
  const root = await scratch();
  for (const name of ["ann", "bob"]) await mkdir(join(root, name));
  const limits = { openSessionsPerUser: ({ id }) => (id === "ann" ? 2 : 1), streamsPerUser: 1 };
  const rig = await startTeam({ directories: async ({ id }) => [join(root, id)], limits });
  await expect(rig.bob.start({ agent: "puppet", cwd: "../ann" })).rejects.toMatchObject({ code: "forbidden" });
  const starts = await Promise.allSettled(
    ["ann", "ann", "ann", "bob", "bob"].map((name) => rig[name].start({ agent: "puppet" })),
  );
  const outcomes = starts.map(({ value, reason }) => reason?.code ?? value.cwd.slice(root.length + 1));
  expect(outcomes.sort()).toEqual(["ann", "ann", "bob", "limit_exceeded", "limit_exceeded"]);
  expect(await rig.bob.config()).toMatchObject({ directories: [join(root, "bob")], limits: { openSessions: 1 } });
  const stream = async (user) =>
    (
      await rig.server.fetch(
        rig.request("POST", "/events", { body: { subscriptions: [] }, headers: { Authorization: `Bearer ${user}` } }),
      )
    ).status;
  expect([await stream("ann"), await stream("ann"), await stream("bob")]).toEqual([200, 429, 200]);
});

it.each([
  [false, []],
  [true, ["kept"]],
])("with homePerUser %s, the agent's own list is %j", async (homePerUser, tokens) => {
  const session = await (await startTeam({ agent: { homePerUser } })).ann.create({ agent: "puppet" });
  expect((await session.listAgentSessions()).map(({ resumeToken }) => resumeToken)).toEqual(tokens);
});

it("a user with no id is the app's fault, and sees nothing", async () => {
  const rig = await startTeam({ authenticate: () => ({ name: "ann" }) });
  await expect(rig.ann.list()).rejects.toMatchObject({ code: "internal" });
  expect(rig.errors[0].message).toContain("`id`");
});
