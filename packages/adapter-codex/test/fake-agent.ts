import { PassThrough } from "node:stream";
import { localHost, openSession } from "@turnwise/core/node";
import { onTestFinished, vi } from "vitest";
import { codex } from "../src/index.ts";
import { OPENED, ROOT, turnOf } from "./wire.ts";

/** A handler's way to leave a request unanswered. */
export const SILENCE = Symbol("no response");

export const refusal = (message) => () => {
  throw new Error(message);
};

export const until = (check) => vi.waitUntil(check, { timeout: 30_000, interval: 2 });

/** An app server in this process. `handlers` gives each method's result, and what one throws is its error. */
export function fakeCodex(handlers = {}) {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  let turns = 0;
  let exited = (_exit) => {};
  const results = {
    initialize: () => ({ userAgent: "turnwise/0.177.3 (Linux)" }),
    "account/read": () => ({ account: null, requiresOpenaiAuth: false }),
    "model/list": () => ({ data: [{ model: "gpt-5.5" }] }),
    "thread/start": () => OPENED,
    "thread/resume": () => OPENED,
    "thread/turns/list": () => ({ data: [], nextCursor: null }),
    "turn/start": () => ({ turn: { id: `t${++turns}` } }),
    ...handlers,
  };

  function receive(message) {
    agent.received.push(message);
    if (message.id === undefined || !message.method) return;
    try {
      const result = results[message.method]?.(message.params) ?? {};
      if (result !== SILENCE) agent.send({ id: message.id, result });
    } catch (error) {
      agent.send({ id: message.id, error: { code: -32600, message: error.message } });
    }
  }

  const process = {
    stdout,
    stderr,
    exited: new Promise((resolve) => {
      exited = resolve;
    }),
    write(text) {
      for (const line of text.split("\n").filter(Boolean)) receive(JSON.parse(line));
    },
    async close() {
      agent.closed = true;
      agent.exit(0);
    },
  };

  const agent = {
    received: [],
    launches: [],
    closed: false,
    stdout,
    stderr,
    send(...messages) {
      if (!stdout.writableEnded) stdout.write(messages.map((each) => `${JSON.stringify(each)}\n`).join(""));
    },
    exit(code) {
      stdout.end();
      stderr.end();
      exited({ code, signal: null });
    },
    calls: (method) => agent.received.filter((each) => each.method === method).map(({ params }) => params),
    call: (method, index = 0) => until(() => agent.calls(method)[index]),
    response: (id) => until(() => agent.received.find((each) => each.id === id && !each.method)),
    async open(options = {}, own = {}) {
      const spawn = async (spec) => {
        agent.launches.push(spec);
        return process;
      };
      const session = await openSession(codex(own), { host: { ...localHost, env: {}, spawn }, ...options });
      onTestFinished(() => session.close());
      return session;
    },
    /** Opens a session whose first turn runs. `ended` is its prompt's promise. */
    async midTurn(options = {}) {
      const session = await agent.open(options);
      const ended = session.prompt("Go");
      const turn = turnOf(ROOT, "t1");
      await agent.call("turn/start");
      agent.send(turn.start);
      await until(() => session.state.thread().turns[0]);
      return { session, state: session.state, turn, ended };
    },
  };
  return agent;
}
