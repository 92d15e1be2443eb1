/** What a well-behaved server never does. The server's tests drive the client against the real one. */
import { createClient } from "@turnwise/client";
import { SessionState } from "@turnwise/core";
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";

const URL_A = "http://a.test";
const URL_B = "http://b.test";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const refuse = (status, code, more = {}) => Response.json({ error: { code, message: code, ...more } }, { status });
const frame = (seq, fields = { type: "session.updated", patch: { title: `${seq}` } }) =>
  `id: log:${seq}\ndata: ${JSON.stringify({ ...fields, seq, at: 0 })}\n\n`;

/** A client whose requests `answer` gets. */
function clientOf(answer, options = {}) {
  const requests = [];
  const fetch = async (url, init) => {
    requests.push({ url, ...init });
    return answer(url, init, requests.length);
  };
  return { requests, ...createClient({ url: URL_A, token: "t", fetch, ...options }) };
}

/** Opens an empty session. Each connection gets the next of `script`: a response, or text on a stream left open. */
async function openWith(...script) {
  const cursors = [];
  const client = clientOf((url, { headers, signal }) => {
    if (url.endsWith("/page")) {
      const positions = { threads: [], turns: [], items: [] };
      return Response.json({
        session: { id: "s", logId: "log" },
        snapshot: new SessionState().snapshot(),
        abridged: [],
        positions,
      });
    }
    const next = script[cursors.push(headers["Last-Event-ID"]) - 1] ?? "";
    if (next instanceof Response) return next;
    const start = (controller) => {
      controller.enqueue(new TextEncoder().encode(next));
      signal.addEventListener("abort", () => controller.error(signal.reason));
    };
    return new Response(new ReadableStream({ start }), { headers: { "Content-Type": "text/event-stream" } });
  });
  const session = await client.open("s");
  onTestFinished(() => session.detach());
  const heard = [];
  session.subscribe(({ seq }) => heard.push(seq));
  return { session, cursors, heard };
}

const ended = (text) => new Response(text, { headers: { "Content-Type": "text/event-stream; charset=utf-8" } });
const later = () => new Response("Bad gateway", { status: 502 });

describe("following", () => {
  it("ignores a repeat, and asks again after a gap or half an event", async () => {
    const { cursors, heard } = await openWith(
      later(),
      frame(1) + frame(1) + frame(2) + frame(4) + frame(5),
      ended(frame(2) + frame(3) + frame(4).slice(0, -1)),
      frame(4).replaceAll("\n", "\r\n") + frame(5, { type: "of.a.later.release" }) + frame(6),
    );
    await vi.advanceTimersByTimeAsync(10_000);
    expect(heard).toEqual([1, 2, 3, 4, 5, 6]);
    expect(cursors).toEqual(["log:0", "log:0", "log:2", "log:3"]);
  });

  it("hangs up on a stream that has gone silent", async () => {
    const { session, cursors } = await openWith(frame(1), frame(2));
    await vi.advanceTimersByTimeAsync(39_000);
    expect(cursors).toHaveLength(1);
    await vi.advanceTimersByTimeAsync(42_000);
    expect([cursors, session.state.seq]).toEqual([["log:0", "log:1"], 2]);
  });

  it("waits out a proxy or a server that is busy, and says why", async () => {
    const busy = [408, 429, 503].map((status) => new Response("Try later", { status }));
    const { session } = await openWith(later(), ...busy, refuse(429, "limit_exceeded"), frame(1));
    const seen = new Set();
    session.watch(() => seen.add(session.connection.error?.code ?? session.connection.status));
    await vi.advanceTimersByTimeAsync(10_000);
    expect([...seen]).toEqual(["unreachable", "limit_exceeded", "live"]);
  });

  it.each([
    ["foreign_cursor", refuse(409, "foreign_cursor")],
    ["forbidden", refuse(403, "forbidden")],
    ["protocol_error", new Response("<html>Sign in</html>")],
  ])("gives up on %s, and fails whoever waits", async (code, response) => {
    const { session, cursors } = await openWith(later(), response);
    const next = session[Symbol.asyncIterator]()
      .next()
      .catch((error) => error);
    await vi.advanceTimersByTimeAsync(60_000);
    expect(session.connection).toMatchObject({ status: "detached", error: { code } });
    expect(await next).toMatchObject({ code });
    expect([cursors.length, vi.getTimerCount()]).toEqual([2, 0]);
  });

  it("leaves no timer once detached", async () => {
    for (const first of [frame(1), later()]) {
      const { session } = await openWith(first);
      await vi.advanceTimersByTimeAsync(10);
      session.detach();
      await vi.advanceTimersByTimeAsync(0);
      expect(vi.getTimerCount()).toBe(0);
    }
  });
});

describe("a request", () => {
  async function settled(promise) {
    const outcome = promise.catch((error) => error);
    await vi.runAllTimersAsync();
    return outcome;
  }

  it("is retried under one key until the time is up", async () => {
    const client = clientOf(() => Promise.reject(new TypeError("fetch failed")), { retryForMs: 2000 });
    const start = Date.now();
    expect(await settled(client.fork("s"))).toMatchObject({
      code: "unreachable",
      message: expect.stringContaining(URL_A),
    });
    expect(Date.now() - start).toBeGreaterThanOrEqual(2000);
    expect(client.requests.length).toBeGreaterThan(3);
    expect(new Set(client.requests.map(({ headers }) => headers["Idempotency-Key"])).size).toBe(1);
  });

  it("goes back to its own server when the owner is gone", async () => {
    const answer = (url, _init, count) => {
      if (url.startsWith(URL_B)) throw new TypeError("fetch failed");
      return count === 1 ? refuse(409, "not_owner", { owner: URL_B }) : Response.json({ id: "s" });
    };
    const client = clientOf(answer, { servers: [URL_B] });
    expect(await settled(client.resume("s"))).toEqual({ id: "s" });
    expect(client.requests.map(({ url }) => new URL(url).origin)).toEqual([URL_A, URL_B, URL_A]);
  });

  it("stops when two servers name each other", async () => {
    const answer = (url) => refuse(409, "not_owner", { owner: url.startsWith(URL_A) ? URL_B : URL_A });
    const client = clientOf(answer, { servers: [URL_A, URL_B] });
    expect(await settled(client.delete("s"))).toMatchObject({ code: "not_owner" });
    expect(client.requests).toHaveLength(2);
  });

  it.each([
    "http://b.test.other.test",
    "http://b.test@other.test",
    "http://b.test/other",
    "https://b.test",
    "laptop:4242",
  ])("doesn't take the token to the owner %s", async (owner) => {
    const client = clientOf(() => refuse(409, "not_owner", { owner }), { servers: [URL_B] });
    expect(await settled(client.delete("s"))).toMatchObject({ code: "not_owner", owner });
    expect(client.requests).toMatchObject([{ url: `${URL_A}/api/sessions/s`, redirect: "manual" }]);
  });

  it("keeps ids and search words in their places, under the URL's path", async () => {
    const client = clientOf(() => Response.json({}), { url: `${URL_A}/agents/` });
    await client.get("a/../b?c#d");
    await client.list({ search: "x&limit=1", agent: undefined });
    expect(client.requests.map(({ url }) => url)).toEqual([
      `${URL_A}/agents/api/sessions/a%2F..%2Fb%3Fc%23d`,
      `${URL_A}/agents/api/sessions?search=x%26limit%3D1`,
    ]);
    for (const id of ["", ".", "..", "\ud800"])
      await expect(client.get(id)).rejects.toMatchObject({ code: "invalid_argument" });
  });
});

it.each([
  [{ url: "localhost:4100" }, "http or https URL"],
  [{ servers: ["file:///"] }, "http or https URL"],
  [{ token: "a\r\nHost: b" }, "`token`"],
  [{ retryForMs: Number.NaN }, "`retryForMs`"],
])("refuses the options %j", (options, words) => {
  expect(() => clientOf(() => {}, options)).toThrow(words);
});

it("a hidden tab that can't share a connection lets its own go, and comes back with its cursor", async () => {
  const page = Object.assign(new EventTarget(), { hidden: true });
  vi.stubGlobal("document", page);
  onTestFinished(() => void vi.unstubAllGlobals());
  const streams = [];
  const client = clientOf((url, { body, signal }) => {
    if (url.endsWith("/page")) {
      const positions = { threads: [], turns: [], items: [] };
      const snapshot = new SessionState().snapshot();
      return Response.json({
        session: { id: "s", logId: "log" },
        snapshot,
        abridged: [],
        positions,
        sharedStream: true,
      });
    }
    const [{ key, after }] = JSON.parse(body).subscriptions;
    const text = `event: to\ndata: "${key}"\n\nevent: open\ndata: {}\n\n${frame(streams.push({ after, signal }))}`;
    const start = (controller) => controller.enqueue(new TextEncoder().encode(text));
    return new Response(new ReadableStream({ start }), { headers: { "Content-Type": "text/event-stream" } });
  });
  const session = await client.open("s");
  const held = () => streams.map(({ after, signal }) => [after, !signal.aborted]);
  await vi.advanceTimersByTimeAsync(8000);
  expect(held()).toEqual([
    ["log:0", false],
    ["log:1", false],
  ]);
  page.hidden = false;
  page.dispatchEvent(new Event("visibilitychange"));
  await vi.advanceTimersByTimeAsync(30_000);
  expect([held().slice(2), session.state.seq, session.connection]).toEqual([[["log:2", true]], 3, { status: "live" }]);
  session.detach();
  await vi.advanceTimersByTimeAsync(0);
  expect(vi.getTimerCount()).toBe(0);
});
