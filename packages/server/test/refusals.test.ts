import { once } from "node:events";
import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { createServer as createHttpServer } from "node:http";
import { join } from "node:path";
import { createServer } from "@turnwise/server";
import { listen, toNodeHandler } from "@turnwise/server/node";
import { Hono } from "hono";
import { describe, expect, it, onTestFinished } from "vitest";
import { approval } from "./puppet.ts";
import { startRig, TOKEN, until } from "./rig.ts";

const refusal = (status, code, words) => ({
  status,
  body: { error: { code, message: expect.stringContaining(words) } },
});
const start = (rig, body) => rig.call("POST", "/sessions", { body: { agent: "puppet", ...body } });

describe("the token", () => {
  it("is needed on every route", async () => {
    const rig = await startRig();
    const { paths } = (await rig.call("GET", "/openapi.json")).body;
    for (const [path, methods] of Object.entries({
      ...paths,
      "/api/openapi.json": { get: {} },
      "/api/x": { get: {} },
    })) {
      for (const method of Object.keys(methods)) {
        const response = await fetch(rig.url + path, { method: method.toUpperCase() });
        expect([path, response.status, response.headers.get("www-authenticate")]).toEqual([path, 401, "Bearer"]);
      }
    }
  });

  it.each([
    ["Bearer nope", "wrong"],
    [`Bearer ${TOKEN}x`, "wrong"],
    [`Bearer ${TOKEN.slice(0, -1)}`, "wrong"],
    ["Bearer", "Send the token"],
    [`Basic ${TOKEN}`, "Send the token"],
  ])("is not %j", async (Authorization, words) => {
    const rig = await startRig();
    const answer = await rig.call("GET", `/sessions?token=${TOKEN}`, { headers: { Authorization } });
    expect(answer).toMatchObject(refusal(401, "unauthorized", words));
  });

  it.each([undefined, "", "two words"])("can't be set to %j", (token) => {
    expect(() => createServer({ token, agents: {}, directories: [] })).toThrow(/`token`/);
  });
});

it.each([
  [{ store: undefined }, "`store`"],
  [{ agents: { bare: { name: "an adapter itself" } } }, "`agents`"],
  [{ directories: "/srv" }, "`directories`"],
  [{ basePath: "agents/" }, "`basePath`"],
  [{ origins: ["app.test"] }, "`origins`"],
  [{ limits: { streams: -1 } }, "`limits.streams`"],
])("a server can't be made with %j", (options, words) => {
  expect(() => createServer({ token: TOKEN, store: {}, agents: {}, directories: [], ...options })).toThrow(words);
});

describe("Host and Origin", () => {
  it("refuses a host that is not listed, for the fallback too", async () => {
    const rig = await startRig({ hosts: ["Agents.test", "one-port.test:81"] });
    const handle = rig.server.withFallback(() => new Response("page"));
    const statusOf = async (Host, path) =>
      (await handle(new Request(rig.url + path, { headers: { Host, Authorization: `Bearer ${TOKEN}` } }))).status;
    for (const path of ["/api/sessions", "/index.html"]) {
      for (const host of ["localhost:5", "[::1]:5", "agents.TEST:443", "one-port.test:81"])
        expect(await statusOf(host, path)).toBe(200);
      for (const host of ["other.test", "localhost.other.test", "one-port.test:82", ""])
        expect(await statusOf(host, path)).toBe(403);
    }
  });

  it.each(["https://other.test", "null", "http://127.0.0.1:1", "https://app.test.other.test"])(
    "refuses the origin %s",
    async (Origin) => {
      const rig = await startRig({ origins: ["https://app.test"] });
      const answer = await rig.call("POST", "/sessions", { headers: { Origin }, body: { agent: "puppet" } });
      expect(answer).toMatchObject(refusal(403, "forbidden", Origin));
      expect(answer.headers.get("access-control-allow-origin")).toBeNull();
      expect(rig.agents).toEqual([]);
    },
  );

  it("lets its own page in, and lets a listed one read answers, refusals and streams", async () => {
    const rig = await startRig({ origins: ["https://app.test/"] });
    expect((await rig.call("GET", "/sessions", { headers: { Origin: rig.url } })).status).toBe(200);
    const Origin = "https://app.test";
    const { id } = await rig.create();
    const preflight = await fetch(`${rig.url}/api/sessions`, { method: "OPTIONS", headers: { Origin } });
    expect(preflight.headers.get("access-control-allow-headers")).toBe(
      "Authorization,Content-Type,Idempotency-Key,Last-Event-ID",
    );
    const responses = [
      preflight,
      await fetch(rig.request("GET", `/sessions/${id}/events`, { headers: { Origin } })),
      await fetch(rig.request("GET", "/sessions/none", { headers: { Origin } })),
      await fetch(rig.request("GET", "/sessions", { headers: { Origin, Authorization: "Bearer nope" } })),
    ];
    expect(responses.map(({ status, headers }) => [status, headers.get("access-control-allow-origin")])).toEqual(
      [204, 200, 404, 401].map((status) => [status, Origin]),
    );
  });
});

describe("what may be started", () => {
  it("is in the listed directories, through links too", async () => {
    const rig = await startRig();
    await Promise.all(["project/src", "project-2", "secret"].map((name) => mkdir(join(rig.root, name))));
    await symlink(join(rig.root, "secret"), join(rig.project, "out"), "junction");
    await symlink(join(rig.project, "src"), join(rig.root, "in"), "junction");
    await writeFile(join(rig.project, "file"), "");
    for (const cwd of [
      rig.root,
      "..",
      "src/../..",
      `${rig.project}-2`,
      "out",
      "out/missing",
      join(rig.root, "missing"),
    ]) {
      expect(await start(rig, { cwd })).toMatchObject(refusal(403, "forbidden", "outside"));
    }
    for (const cwd of ["file", "missing"]) {
      expect(await start(rig, { cwd })).toMatchObject(refusal(400, "invalid_argument", "not a directory"));
    }
    for (const cwd of [undefined, "src", join(rig.root, "in")]) await start(rig, { cwd });
    expect(rig.agents.map(({ cwd }) => cwd)).toEqual([rig.project, join(rig.project, "src"), join(rig.project, "src")]);
  });

  it("is checked again on resume and fork", async () => {
    const rig = await startRig();
    const cwd = join(rig.project, "src");
    await mkdir(cwd);
    const session = await rig.client.create({ agent: "puppet", cwd });
    await session.close();
    await rm(cwd, { recursive: true });
    await symlink(rig.root, cwd, "junction");
    for (const route of ["resume", "fork"]) {
      expect(await rig.call("POST", `/sessions/${session.id}/${route}`)).toMatchObject(
        refusal(403, "forbidden", "outside"),
      );
    }
  });

  it("is a listed agent, with no command line or environment from the request", async () => {
    const rig = await startRig();
    for (const agent of ["sh", "__proto__", "constructor"]) {
      expect(await start(rig, { agent })).toMatchObject(refusal(403, "forbidden", "which are: puppet"));
    }
    const extras = {
      env: {},
      command: "sh",
      args: [],
      mcpServers: {},
      resume: "x",
      record: "x",
      model: "--flag",
      mode: "a\nb",
    };
    for (const [key, value] of Object.entries(extras)) {
      expect(await start(rig, { [key]: value })).toMatchObject(refusal(400, "invalid_argument", key));
    }
    expect(rig.agents).toEqual([]);
  });

  it("keeps to the listed modes, later too", async () => {
    const rig = await startRig({ agent: { modes: ["plan"] } });
    expect(await start(rig, { mode: "anything-goes" })).toMatchObject(refusal(403, "forbidden", "plan"));
    const session = await rig.client.create({ agent: "puppet", mode: "plan" });
    await expect(session.setOption("mode", "anything-goes")).rejects.toMatchObject({ code: "forbidden" });
  });

  it("stays within the open sessions when requests race", async () => {
    const rig = await startRig({ limits: { openSessions: 2 } });
    const answers = await Promise.all([1, 2, 3, 4, 5].map(() => start(rig)));
    expect(answers.map(({ status }) => status).sort()).toEqual([201, 201, 429, 429, 429]);
    await rig.call("POST", `/sessions/${answers.find(({ status }) => status === 201).body.id}/close`);
    expect((await start(rig)).status).toBe(201);
  });

  it("tells why an agent can't start, and keeps no place for it", async () => {
    const { adapter } = await startRig();
    const broken = { adapter: { ...adapter, connect: () => Promise.reject(new Error("no licence")) } };
    const rig = await startRig({ agents: { broken, puppet: { adapter } }, limits: { openSessions: 1 } });
    expect(await start(rig, { agent: "broken" })).toMatchObject(refusal(502, "agent_error", "no licence"));
    expect((await start(rig)).status).toBe(201);
  });
});

describe("a request", () => {
  it.each([
    ['{"prompt":', "not JSON"],
    ["[]", "expected object"],
    ["null", "expected object"],
    ["", "prompt"],
    ['{"prompt":7}', "prompt: must be text"],
    ['{"prompt":"x","id":""}', "id:"],
    ['{"prompt":"x","__proto__":{}}', "__proto__"],
    [`${"[".repeat(100_000)}${"]".repeat(100_000)}`, "expected object"],
  ])("with a malformed body gets 400 (%#)", async (body, words) => {
    const rig = await startRig();
    const { id } = await rig.create();
    expect(await rig.call("POST", `/sessions/${id}/prompts`, { body })).toMatchObject(
      refusal(400, "invalid_argument", words),
    );
  });

  it("with an oversized body gets 413, whether or not it states its length", async () => {
    const rig = await startRig({ limits: { bodyBytes: 1000 } });
    const route = `/sessions/${(await rig.create()).id}/prompts`;
    const sized = (bytes) => JSON.stringify({ prompt: "x".repeat(bytes - '{"prompt":""}'.length) });
    for (const bodyOf of [sized, (bytes) => new Blob([sized(bytes)]).stream()]) {
      expect((await rig.call("POST", route, { body: bodyOf(1000), duplex: "half" })).status).toBe(202);
      expect(await rig.call("POST", route, { body: bodyOf(1001), duplex: "half" })).toMatchObject(
        refusal(413, "too_large", "1000 bytes"),
      );
    }
  });

  it("with a body that never ends gets 413 as soon as it passes the limit", async () => {
    const rig = await startRig();
    let sent = 0;
    const pull = (controller) => {
      sent++;
      controller.enqueue(new Uint8Array(1024 * 1024));
    };
    const request = rig.request("POST", "/sessions", { body: new ReadableStream({ pull }), duplex: "half" });
    expect((await rig.server.fetch(request)).status).toBe(413);
    expect(sent).toBeLessThan(20);
  });

  it("with a BOM before its JSON is read as any other", async () => {
    const rig = await startRig();
    expect((await rig.call("POST", "/sessions", { body: '\ufeff{"agent":"puppet"}\r\n' })).status).toBe(201);
  });

  it("that answers with an input nested too deeply gets 400, and leaves the request pending", async () => {
    const rig = await startRig();
    const { session } = await rig.hold();
    rig.say(approval("a"));
    const route = `/sessions/${session.id}/requests/${(await until(() => session.state.requests[0])).id}/answer`;
    const body = `{"optionId":"yes","updatedInput":${"[".repeat(100_000)}${"]".repeat(100_000)}}`;
    for (const headers of [{}, { "Idempotency-Key": "k" }]) {
      expect(await rig.call("POST", route, { body, headers })).toMatchObject(refusal(400, "invalid_argument", "deep"));
    }
    expect((await rig.client.get(session.id)).pendingRequests).toBe(1);
  });

  it("that answers another session's request gets 404, and settles neither", async () => {
    const rig = await startRig();
    const sessions = [(await rig.hold()).session, (await rig.hold()).session];
    for (const agent of rig.agents) agent.say(approval("0"));
    await until(() => sessions.every(({ state }) => state.requests.length === 1));
    const route = `/sessions/${sessions[0].id}/requests/${sessions[1].state.requests[0].id}/answer`;
    expect(await rig.call("POST", route, { body: { optionId: "yes" } })).toMatchObject(
      refusal(404, "not_found", "another session's"),
    );
    expect((await rig.client.list()).sessions.map((each) => each.pendingRequests)).toEqual([1, 1]);
  });

  it("for what isn't there says so", async () => {
    const rig = await startRig();
    const { id } = await rig.create();
    for (const [method, route, expected] of [
      ["GET", "/sessions/none/page", refusal(404, "not_found", '"none"')],
      ["POST", "/sessions/none/interrupt", refusal(404, "not_found", '"none"')],
      ["DELETE", "/sessions/none", refusal(404, "not_found", '"none"')],
      ["GET", `/sessions/${id}/items/none`, refusal(404, "not_found", '"none"')],
      ["GET", "/sessions/%E0%A4%A", refusal(404, "not_found", "no session")],
      ["GET", "/sessions/a%00b", refusal(400, "invalid_argument", "control character")],
      ["GET", "/sessions?limit=0", refusal(400, "invalid_argument", "limit")],
      ["GET", "/sessions?cursor=%27", refusal(400, "invalid_argument", "cursor")],
      ["GET", `/sessions/${id}/page?before=x`, refusal(400, "invalid_argument", "cursor")],
      ["GET", "/nothing", refusal(404, "not_found", "openapi.json")],
      ["PUT", "/sessions", refusal(405, "method_not_allowed", "GET, POST")],
    ]) {
      expect(await rig.call(method, route), route).toMatchObject(expected);
    }
  });

  it("learns nothing of a fault that the operator is told", async () => {
    const fault = new Error("/srv/secret is broken");
    const rig = await startRig({ wrap: (store) => ({ ...store, list: () => Promise.reject(fault) }) });
    expect(await rig.call("GET", "/sessions")).toMatchObject(refusal(500, "internal", "Its log has the cause"));
    expect(rig.errors).toEqual([fault]);
  });
});

describe("listening", () => {
  it("is on loopback, with the fallback outside the API and the API under its base path", async () => {
    const { server } = await startRig({ basePath: "/agents" });
    const listener = await listen(server, { fallback: (request) => new Response(new URL(request.url).pathname) });
    onTestFinished(listener.close);
    expect(listener.url).toBe(`http://127.0.0.1:${listener.port}`);
    expect(await (await fetch(`${listener.url}/agents/apiary`)).text()).toBe("/agents/apiary");
    expect((await fetch(`${listener.url}/agents/api/sessions`)).status).toBe(401);
    await expect(listen(server, { port: listener.port })).rejects.toMatchObject({ code: "conflict" });
  });

  it("is left to another framework, by Fetch or by Node's own listener", async () => {
    const rig = await startRig({ basePath: "/agents" });
    const app = new Hono().all("/agents/*", ({ req }) => rig.server.fetch(req.raw));
    const http = createHttpServer(toNodeHandler(rig.server));
    await once(http.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => http.close().closeAllConnections());
    for (const options of [
      { url: "http://localhost/agents", fetch: async (url, init) => app.request(url, init) },
      { url: `http://127.0.0.1:${http.address().port}/agents` },
    ]) {
      const client = rig.connect(options);
      const session = await client.create({ agent: "puppet" });
      expect((await session.prompt("hi")).items[1].text).toBe("echo: hi");
      await client.delete(session.id);
    }
  });

  it("shuts down with the agents ended, the readers told, and nothing more started", async () => {
    const rig = await startRig();
    const { session, turn } = await rig.hold();
    await until(() => session.connection.status === "live");
    await rig.close();
    expect([(await turn).status, rig.agents[0].closed]).toEqual(["interrupted", true]);
    await until(() => session.state.status === "closed" && session.connection.status === "reconnecting");

    const other = await startRig();
    await other.server.close();
    expect(await start(other)).toMatchObject(refusal(503, "shutting_down", "shutting down"));
  });
});
