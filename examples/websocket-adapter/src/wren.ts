/** Wren, a made-up agent. It has no model and no shell: asked to count, it "runs" its one built-in command. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type WebSocket, WebSocketServer } from "ws";

const BEAT_MS = 20;
const HIGHEST = 10_000;

function converse(socket: WebSocket): void {
  const send = (message: object): void => socket.send(JSON.stringify(message));
  let turn = new AbortController();
  let decide = (_allow: boolean): void => {};
  let wrote = 0;

  async function say(sentence: string): Promise<void> {
    const id = randomUUID();
    const words = sentence.split(/(?= )/);
    for (const [index, text] of words.entries()) {
      await sleep(BEAT_MS, undefined, { signal: turn.signal });
      send({ type: "words", id, text, last: index === words.length - 1 });
      wrote++;
    }
  }

  async function count(limit: number): Promise<void> {
    const id = randomUUID();
    await say("I can count that.");
    send({ type: "ask", id, command: `count ${limit}` });
    const allowed = await new Promise<boolean>((resolve) => {
      decide = resolve;
    });
    if (!allowed) return say("Then I won't.");
    const fits = limit <= HIGHEST;
    if (!fits) send({ type: "print", id, text: `count: ${limit} is too high\n` });
    for (let number = 1; fits && number <= limit; number++) {
      await sleep(BEAT_MS, undefined, { signal: turn.signal });
      send({ type: "print", id, text: `${number}\n` });
    }
    send({ type: "exit", id, code: fits ? 0 : 1 });
    await say(fits ? "All counted." : "That was too many.");
  }

  async function answer(id: string, prompt: string): Promise<void> {
    const limit = /\d+/.exec(prompt)?.[0];
    turn = new AbortController();
    wrote = 0;
    send({ type: "heard", id });
    // A turn that was stopped ends like any other.
    if (limit) await count(Number(limit)).catch(() => {});
    const error = limit ? undefined : "Wren needs a number to count to.";
    send({ type: "done", id, read: prompt.split(" ").length, wrote, error });
  }

  function stop(): void {
    turn.abort();
    decide(false);
  }

  socket.on("close", stop).on("error", stop);
  socket.on("message", (data) => {
    try {
      const message = JSON.parse(String(data)) as Record<string, unknown>;
      if (message.type === "say") void answer(String(message.id), String(message.text));
      else if (message.type === "verdict") decide(message.allow === true);
      else if (message.type === "stop") stop();
    } catch {
      socket.close(1007, "not a JSON object");
    }
  });
  send({ type: "hello", version: "1.0.0" });
}

/** Serves Wren on loopback. Port 0 takes a free one. */
export async function startWren(port = 0): Promise<{ url: string; close(): void }> {
  const server = new WebSocketServer({ host: "127.0.0.1", port }).on("connection", converse);
  await once(server, "listening");
  return {
    url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      for (const client of server.clients) client.terminate();
      server.close();
    },
  };
}
