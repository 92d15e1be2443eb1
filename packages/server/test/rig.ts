import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createClient } from "@turnwise/client";
import { createServer } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { onTestFinished, vi } from "vitest";
import { puppet } from "./puppet.ts";

export const TOKEN = "a-token-for-tests";

export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 5 });

export async function scratch() {
  const root = await realpath(await mkdtemp(join(tmpdir(), "turnwise-server-")));
  await mkdir(join(root, "project"));
  onTestFinished(() => rm(root, { recursive: true, force: true }));
  return root;
}

/** A server on loopback with one puppet agent. Rigs with the same `root` share a database. */
export async function startRig({ root, port, owner, agent = {}, wrap = (store) => store, ...options } = {}) {
  const path = root ? join(root, "sessions.db") : ":memory:";
  root ??= await scratch();
  const project = join(root, "project");
  const fake = puppet(agent.capabilities);
  const store = wrap(await openSqliteStore({ path, owner }));
  const errors = [];
  const server = createServer({
    token: TOKEN,
    store,
    agents: { puppet: { adapter: fake.adapter, ...agent } },
    directories: [project],
    adapterForRecording: ({ protocol }) => (protocol === "puppet" ? fake.adapter : undefined),
    onError: (error) => errors.push(error),
    ...options,
  });
  const listener = await listen(server, { port });
  const close = () => listener.close().then(() => store.close());
  onTestFinished(close);

  /** Its sessions are detached when the test ends. */
  function connect(clientOptions = {}) {
    const client = createClient({ url: listener.url, token: TOKEN, ...clientOptions });
    const detaching =
      (method) =>
      async (...args) => {
        const session = await method(...args);
        onTestFinished(() => session.detach());
        return session;
      };
    const watchList = (query) => {
      const list = client.watchList(query);
      onTestFinished(list.detach);
      return list;
    };
    return { ...client, create: detaching(client.create), open: detaching(client.open), watchList };
  }

  const request = (method, route, { body, headers, ...init } = {}) =>
    new Request(`${listener.url}/api${route}`, {
      method,
      body: body?.constructor === Object ? JSON.stringify(body) : body,
      headers: { Authorization: `Bearer ${TOKEN}`, ...headers },
      ...init,
    });
  async function call(...args) {
    const response = await fetch(request(...args));
    return { status: response.status, headers: response.headers, ...{ body: await response.json() } };
  }

  const client = connect();
  const create = () => client.create({ agent: "puppet" });
  /** A session with a running turn. */
  async function hold() {
    const session = await create();
    const turn = session.prompt("hold");
    turn.catch(() => {});
    await until(() => session.state.thread().turns.length === 1);
    return { session, turn };
  }
  return {
    ...fake,
    ...listener,
    root,
    project,
    store,
    server,
    errors,
    client,
    connect,
    request,
    call,
    create,
    hold,
    close,
  };
}

/** A rig on which a request's token is the name of its user. */
export async function startTeam(options = {}) {
  const authenticate = (request) => {
    const id = request.headers.get("authorization")?.slice("Bearer ".length);
    return id && id !== "nobody" ? { id } : undefined;
  };
  const rig = await startRig({ token: undefined, authenticate, ...options });
  const callAs = (user, method, route, { headers, ...init } = {}) =>
    rig.call(method, route, { ...init, headers: { Authorization: `Bearer ${user}`, ...headers } });
  return { ...rig, callAs, ann: rig.connect({ token: "ann" }), bob: rig.connect({ token: "bob" }) };
}

/** Reads a response's events until one has `seq`, or the stream ends. */
export async function readEvents(reader, seq = Number.POSITIVE_INFINITY) {
  const decoder = new TextDecoder();
  const events = [];
  for (let text = ""; !(events.at(-1)?.seq >= seq); ) {
    const { done, value } = await reader.read();
    if (done) break;
    const frames = (text + decoder.decode(value, { stream: true })).split("\n\n");
    text = frames.pop();
    for (const frame of frames) {
      const [, id, data] = /^id: (.*)\ndata: (.*)$/s.exec(frame) ?? [];
      if (data) events.push({ ...JSON.parse(data), id });
    }
  }
  return events;
}

export const range = (from, through) => Array.from({ length: through - from + 1 }, (_, index) => from + index);
export const texts = (turn) => turn.items.map((item) => item.text);
