import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { connectHttp, httpLine, readHttpFrame, spawnHttp } from "@turnwise/core/kit";
import { localHost, openSession } from "@turnwise/core/node";
import { expect, onTestFinished, test } from "vitest";
import { failure, liveAdapter, until } from "../node/puppet.ts";

async function serve() {
  const streams = [];
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== "right") response.writeHead(401).end();
    else if (request.url === "/events") {
      response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
      streams.push(response);
    } else if (request.url === "/moved") response.writeHead(307, { location: "/echo" }).end();
    else response.writeHead(201).end(await text(request));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const seen = [];
  const receive = (signal) => seen.push(readHttpFrame(signal, {}) ?? signal);
  const url = `http://127.0.0.1:${server.address().port}/`;
  const connect = (authorization) => connectHttp({ receive }, { url, events: "/events", headers: { authorization } });
  return { streams, seen, connect, stop };
}

test("each request gets one response, and a redirect is not followed", async () => {
  const { seen, connect } = await serve();
  const connection = await connect("right");
  connection.write(httpLine({ id: "a", method: "POST", path: "/echo", body: { n: 1 } }));
  connection.write(httpLine({ id: "b", method: "GET", path: "/moved" }));
  expect(() => connection.write(httpLine({ id: "c", method: "GET", path: "echo" }))).toThrow("path");
  await until(() => seen.length === 2);
  expect(seen.toSorted((a, b) => a.id.localeCompare(b.id))).toEqual([
    { type: "response", id: "a", status: 201, body: { n: 1 } },
    { type: "response", id: "b", status: 0, body: expect.stringContaining("redirect") },
  ]);
  await connection.close();
});

test("events are read with any line ends and comments, and their end is the exit", async () => {
  const { seen, connect, streams } = await serve();
  await connect("right");
  streams[0].end(': hi\n\nevent: a\r\nid: 1\r\ndata: {"n":\r\ndata:1}\r\n\r\ndata:  é\ndata\n\ndata: cut');
  await until(() => seen.length === 3);
  expect(seen).toEqual([
    { type: "event", name: "a", data: { n: 1 } },
    { type: "event", data: " é\n" },
    { ch: "exit", code: null, signal: null, reason: "its stream of events ended." },
  ]);
});

test("a wrong password and an absent server are named", async () => {
  const { connect, stop } = await serve();
  await expect(connect("wrong")).rejects.toMatchObject(failure("auth_required", "401"));
  stop();
  await expect(connect("right")).rejects.toMatchObject(failure("agent_not_found", "No agent answers"));
});

test("a server that ends before it listens is quoted, and a host that reaches no port is refused", async () => {
  const launch = { command: process.execPath, args: ["-e", "console.log('port in use')"], events: "/", portOf() {} };
  const adapter = liveAdapter((context) => spawnHttp(context, launch));
  await expect(openSession(adapter)).rejects.toMatchObject(failure("agent_exited", "port in use"));
  const host = { ...localHost, forward: undefined };
  await expect(openSession(adapter, { host })).rejects.toMatchObject(failure("unsupported", "port"));
});
