import { createPlayer } from "@turnwise/core";
import { parseLine } from "@turnwise/core/adapter";
import { createEventChecker } from "@turnwise/testkit";
import { expect } from "vitest";

/** An adapter whose wire is the facts themselves: each line is `{ facts: [...] }`. */
export const factsAdapter = {
  contract: 1,
  name: "facts",
  protocol: "facts",
  capabilities: [],
  connect: () => Promise.reject(new Error("This adapter is for replays.")),
  createDecoder: (context) => ({
    decode(frame) {
      if (frame.ch !== "out" && frame.ch !== "file") return;
      for (const fact of parseLine(frame, context)?.facts ?? []) context.report(fact);
    },
    encode() {},
  }),
};

export const OPTIONS = ["allow", "deny"].map((kind) => ({ id: kind, kind, label: kind }));

export const prompt = (id, text = id) => [
  { type: "prompt.sent", id, text },
  { type: "prompt.taken", id },
];
export const endTurn = (status = "completed", more = {}) => ({ type: "turn.end", status, ...more });
export const item = (kind, id, more = {}) => ({ type: "item", kind, id, ...more });
export const said = (id, more = {}) => item("assistant", id, { text: id, status: "completed", ...more });
export const delta = (id, text, more = {}) => ({ type: "text", kind: "assistant", id, delta: text, ...more });
export const command = (id, more = {}) => item("command", id, { command: id, ...more });
export const subagent = (id, more = {}) => item("subagent", id, { description: id, ...more });
export const end = (id, status = "completed", more = {}) => ({ type: "item.end", id, status, ...more });
export const output = (id, mode, text, more = {}) => ({ type: "output", id, mode, text, ...more });
export const exit = (id, code, source = "field") => ({ type: "exit", id, code, source });
export const watch = (id, path = `/${id}`) => ({ type: "watch", id, path });
export const ask = (id, more = {}) => ({ type: "request", id, kind: "approval", title: id, options: OPTIONS, ...more });
export const settle = (id, outcome) => ({ type: "request.end", id, outcome });

/** A replay that is fed facts, and that checks its events against every rule after each frame. */
export function play({ cwd = "/project", ...options } = {}) {
  const events = [];
  const checker = createEventChecker(options);
  const player = createPlayer(factsAdapter, { cwd }, { ...options, onEvent: (event) => events.push(event) });
  const { state } = player;
  let t = 0;
  let checked = 0;

  function push(frame) {
    player.push({ t, ...frame });
    for (; checked < events.length; checked++) checker.push(events[checked]);
    checker.settle();
    if (checker.violations.length > 0) expect(checker.violations).toEqual([]);
    return run;
  }

  const run = {
    state,
    events,
    push,
    /** One frame with these facts. */
    say: (...facts) => push({ ch: "out", line: JSON.stringify({ facts: facts.flat() }) }),
    file: (path, ...facts) => push({ ch: "file", path, line: JSON.stringify({ facts: facts.flat() }) }),
    quiet: (path) => push({ ch: "quiet", path }),
    exit: (code = 0, more = {}) => push({ ch: "exit", code, signal: null, ...more }),
    wait(ms) {
      t += ms;
      return run.say();
    },
    item: (id) => state.item(id),
    status: (id) => state.item(id)?.status,
    /** The turns of the root, or of the subagent with this id. */
    turns: (owner) => state.thread(owner && state.item(owner).threadId).turns,
    /** Each turn as `status: ids of its items`. */
    outline: (owner) =>
      run.turns(owner).map(({ status, items }) => `${status}: ${items.map(({ id }) => id).join(" ")}`),
    ofType: (type) => events.filter((event) => event.type === type),
    /** The ids of the items and turns that ended, in order. */
    endings: () => events.filter(({ type }) => type.endsWith(".ended")).map((event) => event.itemId ?? event.turnId),
    diagnostics: () => state.snapshot().diagnostics.map(({ code }) => code),
  };
  return run;
}

/** A run whose first turn is open, with the user item `p`. */
export function inTurn(options) {
  return play(options).say(prompt("p"));
}
