import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { streamChat, toUIMessageStream, toUIMessages } from "@turnwise/bridge-ai-sdk";
import type { Session } from "@turnwise/core";
import { createUIMessageStreamResponse } from "ai";
import { type BuildOptions, build } from "esbuild";
import { Hono } from "hono";

const HTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>useChat</title>
<style>
  body { font: 16px/1.5 system-ui; max-width: 44rem; margin: 2rem auto; padding: 0 1rem }
  p, pre { white-space: pre-wrap; overflow-wrap: anywhere }
  fieldset, .user { border: 1px solid #ccc; border-radius: 6px; margin: 0.5rem 0; padding: 0 0.75rem 0.25rem }
  .user { background: #f3f3f3 }
  .child { margin-left: 2rem }
  form { display: flex; gap: 0.5rem }
  form input { flex: 1 }
</style>
<main></main>
<script type="module" src="page.js"></script>`;

/** Serves a chat with the session on loopback. Whoever has the address can run commands, so its path is a secret. */
export async function serveChat(session: Session, bundling?: BuildOptions): Promise<{ url: string; close(): void }> {
  const entryPoints = [fileURLToPath(new URL("page.tsx", import.meta.url))];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: "esm", ...bundling, write: false });
  const base = `/${crypto.randomUUID()}`;

  const app = new Hono()
    .get(`${base}/`, (c) => c.html(HTML))
    .get(`${base}/page.js`, (c) => c.body(outputFiles[0]?.text ?? "", 200, { "content-type": "text/javascript" }))
    .get(`${base}/messages`, (c) => c.json(toUIMessages(session)))
    .post(`${base}/chat`, async (c) =>
      createUIMessageStreamResponse({ stream: await streamChat(session, await c.req.json()) }),
    )
    .get(`${base}/chat/:id/stream`, (c) =>
      session.state.idle ? c.body(null, 204) : createUIMessageStreamResponse({ stream: toUIMessageStream(session) }),
    )
    .post(`${base}/interrupt`, async (c) => {
      await session.interrupt();
      return c.body(null, 204);
    });

  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false }) as Server;
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${base}/`,
    close: () => server.close().closeAllConnections(),
  };
}
