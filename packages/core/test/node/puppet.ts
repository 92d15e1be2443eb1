import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CAPABILITIES } from "@turnwise/core";
import { parseLine, promptContent } from "@turnwise/core/adapter";
import { openSession } from "@turnwise/core/node";
import { checkEvents } from "@turnwise/testkit";
import { expect, onTestFinished, vi } from "vitest";
import { factsAdapter } from "../harness.ts";

const OUTCOMES = { allow: "allowed", allowAlways: "allowed", deny: "denied", answer: "answered" };

/** Like the facts adapter, but live: each command goes to the agent as a line of JSON. */
export function liveAdapter(connect, more = {}) {
  return {
    ...factsAdapter,
    capabilities: CAPABILITIES,
    connect,
    createDecoder(context) {
      const facts = factsAdapter.createDecoder(context);
      return {
        encode: (command) => context.write(JSON.stringify(command)),
        decode(frame) {
          if (frame.ch !== "in") return facts.decode(frame);
          const { type, id, parts, request, option } = parseLine(frame, context);
          if (parts) context.report({ type: "prompt.sent", id, ...promptContent(parts) });
          if (type === "interrupt") context.report({ type: "cancel" });
          if (type === "answer") context.report({ type: "request.end", id: request, outcome: OUTCOMES[option.kind] });
        },
      };
    },
    ...more,
  };
}

export function until(condition) {
  return vi.waitUntil(condition, { timeout: 30_000, interval: 5 });
}

export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "turnwise-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Opens a session that is closed when the test ends, and whose events must keep every rule. */
export async function open(adapter, options = {}) {
  const events = [];
  const session = await openSession(adapter, { ...options, onEvent: (event) => events.push(event) });
  onTestFinished(async () => {
    await session.close();
    expect(checkEvents(events)).toEqual([]);
  });
  return { session, events, diagnostics: () => session.snapshot().diagnostics };
}

/** A session with an agent in this process, which says what the test tells it to. */
export async function puppet(options = {}, { folders, handshake = [], ...more } = {}) {
  const commands = [];
  const agent = { commands, closed: 0, receive: undefined, context: undefined };
  const say = (...facts) => agent.receive({ ch: "out", line: JSON.stringify({ facts: facts.flat() }) });
  const connect = async (context) => {
    Object.assign(agent, { context, receive: context.receive });
    say(handshake, { type: "ready" });
    return { folders, write: (line) => commands.push(JSON.parse(line)), close: async () => void agent.closed++ };
  };
  const adapter = liveAdapter(connect, more);
  /** The agent begins on the last prompt or steer that it was sent. */
  const take = () => say({ type: "prompt.taken", id: commands.findLast(({ parts }) => parts).id });
  const sent = () => commands.slice(1).map(({ type, parts }) => (parts ? `${type} ${parts[0].text}` : type));
  const opened = await open(adapter, options);
  /** Opens a turn, and gives the promise of its end. */
  const begin = (text = "go", promptOptions = {}) => {
    const turn = opened.session.prompt(text, promptOptions);
    take();
    return turn;
  };
  return { ...opened, agent, adapter, commands, say, take, sent, begin };
}

const PRELUDE = `
  const say = (...facts) => console.log(JSON.stringify({ facts }));
  const on = (type, act) => lines.on("line", (line) => JSON.parse(line).type === type && act(JSON.parse(line)));
  const lines = require("node:readline").createInterface({ input: process.stdin });
`;

/** An adapter for a real process that runs this script, with `say(...facts)` and `on(commandType, act)` at hand. */
export function script(source) {
  return liveAdapter(({ spawn }) => spawn({ command: process.execPath, args: ["-e", PRELUDE + source] }));
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // In a container, nothing may be there to reap an orphan.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export function failure(code, message = "") {
  return {
    code,
    message: typeof message === "string" ? expect.stringContaining(message) : expect.stringMatching(message),
  };
}

/** Whether the promise is still open once everything that is due has run. */
export async function isPending(promise) {
  return Promise.race([
    promise.then(
      () => false,
      () => false,
    ),
    new Promise((resolve) => setImmediate(resolve, true)),
  ]);
}
