import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { Link } from "../src/link.ts";

async function linked(handlers) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const near = new Link(connect(server.address().port, "127.0.0.1"));
  const far = new Link((await once(server, "connection"))[0]);
  far.handlers = handlers;
  server.close();
  onTestFinished(() => near.close());
  return { near, far };
}

test("a call that an older release lacks is unsupported, and the link goes on", async () => {
  const { near } = await linked({ echo: (value) => value });
  for (const name of ["later", "constructor"])
    await expect(near.call(name)).rejects.toMatchObject({ code: "unsupported" });
  const long = "é😀\u2028\n".repeat(100_000);
  expect(await near.call("echo", long)).toBe(long);
});

test("a result that JSON can't hold fails its call", async () => {
  const { near } = await linked({ big: () => 1n });
  await expect(near.call("big")).rejects.toThrow("BigInt");
});

test("a cancel and a close each reach the handler and the caller", async () => {
  const aborts = [];
  const { near, far } = await linked({
    wait: (_, signal) => new Promise(() => aborts.push(once(signal, "abort"))),
    ping() {},
  });
  const controller = new AbortController();
  const [cancelled, cutOff] = [near.call("wait", 0, controller.signal), near.call("wait")];
  await near.call("ping");
  controller.abort();
  await expect(cancelled).rejects.toMatchObject({ code: "aborted" });
  await aborts[0];
  far.close();
  await expect(cutOff).rejects.toMatchObject({ code: "unreachable" });
  await aborts[1];
});
