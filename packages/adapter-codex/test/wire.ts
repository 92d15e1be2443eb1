/** Builders of the messages that `codex app-server` sends, for cases that no recording shows. */
import { createPlayer } from "@turnwise/core";
import { checkEvents } from "@turnwise/testkit";
import { expect, onTestFinished } from "vitest";
import { codex } from "../src/index.ts";

export const ROOT = "root-thread";
export const OPENED = {
  thread: { id: ROOT, historyMode: "paginated", turns: [] },
  model: "gpt-5.5",
  approvalPolicy: "never",
  sandbox: { type: "readOnly" },
};

export const tokens = (inputTokens, outputTokens, cachedInputTokens = 0) => {
  return { totalTokens: inputTokens + outputTokens, inputTokens, outputTokens, cachedInputTokens };
};
export const message = (id, text) => ({ type: "agentMessage", id, text });
export const prompt = (id, text) => ({ type: "userMessage", id, content: [{ type: "text", text }] });
export const command = (id, fields = {}) => {
  return { type: "commandExecution", id, command: "/bin/bash -lc ls", processId: "7", status: "inProgress", ...fields };
};
export const spawn = (id, receiverThreadIds, status = "completed") => {
  return { type: "collabAgentToolCall", id, tool: "spawnAgent", status, prompt: "Look\nclosely", receiverThreadIds };
};

/** The messages of one turn of one thread. */
export function turnOf(threadId, turnId) {
  const note = (method, params) => ({ method, params: { threadId, turnId, ...params } });
  return {
    note,
    start: note("turn/started", { turn: { id: turnId, status: "inProgress" } }),
    end: (status = "completed", error = null) => note("turn/completed", { turn: { id: turnId, status, error } }),
    started: (item) => note("item/started", { item }),
    completed: (item) => note("item/completed", { item }),
    delta: (kind, itemId, delta, more = {}) => note(`item/${kind}`, { itemId, delta, ...more }),
    usage: (total, last = total) => note("thread/tokenUsage/updated", { tokenUsage: { total, last } }),
    ask: (id, method, params) => ({ id, ...note(method, params) }),
  };
}

export const itemsOf = (thread, kind?) =>
  thread.turns.flatMap((turn) => turn.items).filter((item) => (kind ? item.kind === kind : item.kind !== "user"));

/** A replay that has opened its thread. Its events are held to the machine's rules when the test ends. */
export function conversation(method = "thread/start", opened: object = OPENED) {
  const events = [];
  const player = createPlayer(codex(), { cwd: "/project" }, { onEvent: (event) => events.push(event) });
  onTestFinished(() => expect(checkEvents(events)).toEqual([]));
  let t = 0;
  const push = (ch, messages) => {
    for (const each of messages) player.push({ t: t++, ch, line: JSON.stringify(each) });
  };
  const talk = {
    state: player.state,
    host: (...messages) => push("in", messages),
    agent: (...messages) => push("out", messages),
    items: (kind?) => itemsOf(player.state.thread(), kind),
    turns: () => player.state.thread().turns,
    faults: () => player.state.snapshot().diagnostics.map(({ code }) => code),
    /** Sends a prompt, and has Codex start its turn. */
    prompt(turnId = "t1") {
      const turn = turnOf(ROOT, turnId);
      talk.host({ id: turnId, method: "turn/start", params: { threadId: ROOT, input: prompt("", "Go").content } });
      talk.agent({ id: turnId, result: { turn: { id: turnId } } }, turn.start, turn.completed(prompt("u", "Go")));
      return turn;
    },
  };
  talk.host({ id: 0, method, params: {} });
  talk.agent({ id: 0, result: opened });
  return talk;
}
