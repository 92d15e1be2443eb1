import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { localHost, openSession } from "@turnwise/core/node";
import { checkEvents } from "@turnwise/testkit";
import { expect, onTestFinished, vi } from "vitest";
import { acp } from "../src/index.ts";
import { schemaFaults } from "./schema.ts";

export const SESSION = "root-session";
/** A handler's way to leave a request unanswered. */
export const NEVER = new Promise(() => {});

export const FULL_V1 = {
  protocolVersion: 1,
  agentInfo: { name: "fake", version: "1.2.3" },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, fork: {}, resume: {}, systemPrompt: {}, additionalDirectories: {} },
  },
  _meta: { steering: { supported: true } },
};
export const FULL_V2 = {
  protocolVersion: 2,
  info: { name: "fake", version: "2.0.0" },
  capabilities: {
    session: {
      prompt: { image: {} },
      mcp: { stdio: {}, http: {} },
      fork: {},
      systemPrompt: {},
      additionalDirectories: {},
    },
  },
};

export function rpcError(code, message, data?) {
  return () => Promise.reject({ code, message, data });
}

/** An agent in this process, behind a host of its own. Every line that it gets is checked against the JSON schema. */
export class FakeAgent {
  readonly received = [];
  readonly faults = [];
  version = 1;
  closed = false;
  readonly #handlers;
  readonly #stdout = new PassThrough();
  readonly #stderr = new PassThrough();
  readonly #asked = new Map();
  #ids = 0;
  #exit;

  constructor(handlers = {}) {
    this.#handlers = {
      initialize: () => ({ protocolVersion: 1 }),
      "session/new": () => ({ sessionId: SESSION }),
      "session/prompt": () => {
        this.say("Done.");
        return { stopReason: "end_turn" };
      },
      ...handlers,
    };
  }

  get host() {
    const exited = new Promise((resolve) => {
      this.#exit = resolve;
    });
    const process = {
      stdout: this.#stdout,
      stderr: this.#stderr,
      exited,
      write: (text) => void this.#receive(JSON.parse(text)),
      close: async () => this.exit(0),
    };
    return { ...localHost, spawn: async (spec) => (spec.command === "fake" ? process : localHost.spawn(spec)) };
  }

  exit(code, lastWords = "") {
    if (this.closed) return;
    this.closed = true;
    this.#stdout.end();
    this.#stderr.end(lastWords);
    this.#exit({ code, signal: null });
  }

  print(text) {
    if (!this.closed) this.#stdout.write(text);
  }

  send(message) {
    this.print(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  update(sessionUpdate, fields = {}, sessionId = SESSION) {
    this.send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
  }

  say(text, sessionId = SESSION) {
    this.update("agent_message_chunk", { content: { type: "text", text } }, sessionId);
  }

  /** Sends a request, and gives the whole response. */
  ask(method, params, id: string | number = this.#ids++) {
    return new Promise((resolve) => {
      this.#asked.set(id, { method, resolve });
      this.send({ id, method, params: { sessionId: SESSION, ...params } });
    });
  }

  /** The parameters of each message with this method. */
  got(method) {
    return this.received.filter((message) => message.method === method).map(({ params }) => params);
  }

  async #receive(message) {
    const { id, method, params } = message;
    this.received.push(message);
    const asked = method === undefined ? this.#asked.get(id) : undefined;
    if (method === "initialize") this.faults.push(...schemaFaults(params.protocolVersion, message));
    this.faults.push(...schemaFaults(this.version, message, asked?.method));
    if (method === undefined) return asked?.resolve(message);
    try {
      const result = await (this.#handlers[method] ?? rpcError(-32601, "Method not found"))(params, id);
      if (method === "initialize" && result?.protocolVersion === 2 && !result.agentInfo) this.version = 2;
      if (id !== undefined) this.send({ id, result });
    } catch (error) {
      if (error instanceof Error) this.faults.push(error.stack);
      if (id !== undefined) this.send({ id, error });
    }
  }
}

export async function folder() {
  const path = await realpath(await mkdtemp(join(tmpdir(), "turnwise-acp-")));
  onTestFinished(() => rm(path, { recursive: true, force: true }));
  return path;
}

/** Opens a session on the agent. When the test ends, its events must have kept the rules, and its lines the schema. */
export async function open(agent, { adapter = {}, ...options } = {}) {
  const events = [];
  onTestFinished(() => expect(agent.faults).toEqual([]));
  const session = await openSession(acp({ command: "fake", ...adapter }), {
    cwd: tmpdir(),
    host: agent.host,
    onEvent: (event) => events.push(event),
    ...options,
  });
  onTestFinished(async () => {
    await session.close();
    expect(checkEvents(events)).toEqual([]);
  });
  return session;
}

export function until(find) {
  return vi.waitUntil(find, { timeout: 30_000, interval: 5 });
}
