import { createPlayer } from "@turnwise/core";
import { checkEvents } from "@turnwise/testkit";
import { expect } from "vitest";
import { acp } from "../src/index.ts";

export const CWD = "/home/user/project";

export const text = (value) => ({ type: "text", text: value });
export const block = (value) => ({ type: "content", content: text(value) });
export const update = (sessionUpdate, fields = {}, sessionId = "s") => ({
  method: "session/update",
  params: { sessionId, update: { sessionUpdate, ...fields } },
});
export const say = (value, messageId?, sessionId?) =>
  update("agent_message_chunk", { content: text(value), messageId }, sessionId);
export const call = (fields, toolCallId = "c") => update("tool_call", { toolCallId, ...fields });
export const patch = (fields, toolCallId = "c") => update("tool_call_update", { toolCallId, ...fields });
export const shell = (command, fields = {}) =>
  call({ kind: "execute", status: "pending", title: command, rawInput: { command }, ...fields });
/** A call that gives evidence of an echo. */
export const echoing = (command) => shell(command, { title: `$ ${command}`, content: [block(`$ ${command}`)] });
/** Marks a message as the host's. */
export const host = (message) => ({ host: message });
export const prompt = (id, words = "Go.") =>
  host({ id, method: "session/prompt", params: { sessionId: "s", prompt: [text(words)] } });
export const cancel = host({ method: "session/cancel", params: { sessionId: "s" } });
export const done = (id, stopReason = "end_turn", more = {}) => ({ id, result: { stopReason, ...more } });

/** Replays messages that follow a handshake. */
export function play(messages, { version = 1, session = {}, options = {}, handshake = true } = {}) {
  const events = [];
  const onEvent = (event) => events.push(event);
  const player = createPlayer(acp({ command: "none", ...options }), { cwd: CWD }, { onEvent });
  const opening = [
    host({ id: "i", method: "initialize", params: {} }),
    { id: "i", result: { protocolVersion: version } },
    host({ id: "n", method: "session/new", params: {} }),
    { id: "n", result: { sessionId: "s", ...session } },
  ];
  for (const [t, message] of [...(handshake ? opening : []), ...messages].entries()) {
    player.push({
      t,
      ch: message.host ? "in" : "out",
      line: JSON.stringify({ jsonrpc: "2.0", ...(message.host ?? message) }),
    });
  }
  expect(checkEvents(events)).toEqual([]);
  const snapshot = player.state.snapshot();
  const { turns } = snapshot.threads[0];
  return {
    ...snapshot,
    events,
    turns,
    items: turns.flatMap(({ items }) => items).filter(({ kind }) => kind !== "user"),
  };
}

/** One whole turn, which must give no diagnostic. */
export function turn(messages, settings?) {
  const v2 = settings?.version === 2;
  const start = v2 ? [{ id: 1, result: { messageId: "m" } }, update("state_update", { state: "running" })] : [];
  const end = v2 ? update("state_update", { state: "idle", stopReason: "end_turn" }) : done(1);
  const result = play([prompt(1), ...start, ...messages, end], settings);
  expect(result.diagnostics).toEqual([]);
  return result;
}

/** The one command of a turn, and each output that a subscriber saw it have. */
export function command(messages, settings?) {
  const { items, events } = turn(messages, settings);
  expect(items.map(({ kind }) => kind)).toEqual(["command"]);
  const seen = [];
  for (const event of events) {
    if (event.type === "item.delta" && event.field === "output")
      seen.push(((seen.at(-1) ?? "") + event.text).slice(event.drop));
    else if (event.type === "item.updated" && event.patch.output !== undefined) seen.push(event.patch.output);
  }
  return { ...items[0], seen };
}
