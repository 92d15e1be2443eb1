import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { runAgent } from "@turnwise/bridge-ag-ui";
import type { Session } from "@turnwise/core";
import { Hono } from "hono";
import { streamSSE } from "hono/streaming";

/** Serves the session as an AG-UI agent on loopback. Whoever has the address can run commands, so its path is a secret. */
export async function serveAgent(session: Session): Promise<{ url: string; close(): void }> {
  const path = `/${crypto.randomUUID()}`;
  const app = new Hono().post(path, async (c) => {
    const events = (await runAgent(session, await c.req.json())).getReader();
    return streamSSE(c, async (stream) => {
      stream.onAbort(() => events.cancel());
      for (let next = await events.read(); !next.done; next = await events.read()) {
        await stream.writeSSE({ data: JSON.stringify(next.value) });
      }
    });
  });

  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false }) as Server;
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`,
    close: () => server.close().closeAllConnections(),
  };
}
