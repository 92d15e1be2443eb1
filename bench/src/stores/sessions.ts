/** Sessions with text that compresses and indexes no better than a real one's. */
import { readdirSync, readFileSync } from "node:fs";
import type { Item, SessionEvent } from "@turnwise/core";

const DOCS = new URL("../../../docs/", import.meta.url);
const WORDS = readdirSync(DOCS)
  .filter((name) => name.endsWith(".md"))
  .flatMap((name) => readFileSync(new URL(name, DOCS), "utf8").match(/\S+/g) ?? []);

/** A turn is a prompt, and then replies that are each followed by a command. Lengths are in characters. */
export interface Conversation {
  turns: number;
  replies: number;
  replyLength: number;
  outputLength: number;
  deltaLength: number;
  /** A word for the first prompt. */
  mark?: string;
}

export const TYPICAL: Conversation = { turns: 4, replies: 3, replyLength: 600, outputLength: 1500, deltaLength: 4 };

/** The words of the project's docs in a seeded random order, so that no phrase repeats. */
export function* conversation(seed: number, shape: Conversation): Generator<SessionEvent> {
  let bits = Math.imul(seed + 1, 0x9e3779b1);
  const below = (limit: number): number => {
    bits = Math.imul(bits, 1_664_525) + 1_013_904_223;
    return Math.floor(((bits >>> 0) / 2 ** 32) * limit);
  };
  const text = (length: number): string => {
    let words = "";
    while (words.length < length) words += `${WORDS[below(WORDS.length)]} `;
    return words;
  };
  const newId = (): string => `msg_${Array.from({ length: 24 }, () => below(36).toString(36)).join("")}`;
  let [seq, at] = [0, 1_800_000_000_000 + seed * 60_000];
  const stamp = (): { seq: number; at: number } => {
    at += below(40);
    return { seq: ++seq, at };
  };

  function* item(turnId: string, fields: object, field: "text" | "output", pieces: string[]): Generator<SessionEvent> {
    const on = { threadId: "root", turnId, itemId: newId() };
    yield {
      type: "item.started",
      ...stamp(),
      ...on,
      item: { id: on.itemId, status: "running", startedAt: at, ...fields } as Item,
    };
    for (const piece of pieces) yield { type: "item.delta", ...stamp(), ...on, field, text: piece };
    yield { type: "item.ended", ...stamp(), ...on, status: "completed" };
  }
  const pieces = (length: number, size: number): string[] =>
    text(length).match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];

  const info = { agent: "claude", cwd: "/home/user/project", capabilities: [], configOptions: [], slashCommands: [] };
  yield { type: "session.opened", ...stamp(), info };
  for (let turn = 0; turn < shape.turns; turn++) {
    const inTurn = { threadId: "root", turnId: `turn-${turn}` };
    yield { type: "turn.started", ...stamp(), ...inTurn, origin: "user" };
    yield* item(inTurn.turnId, { kind: "user", text: text(150) + (turn === 0 ? (shape.mark ?? "") : "") }, "text", []);
    for (let reply = 0; reply < shape.replies; reply++) {
      yield* item(inTurn.turnId, { kind: "assistant", text: "" }, "text", pieces(shape.replyLength, shape.deltaLength));
      if (shape.outputLength === 0) continue;
      const command = {
        kind: "command",
        command: text(40),
        output: "",
        exitCode: 0,
        truncated: false,
        background: false,
      };
      yield* item(inTurn.turnId, command, "output", pieces(shape.outputLength, 200));
    }
    yield { type: "turn.ended", ...stamp(), ...inTurn, status: "completed" };
  }
  yield { type: "session.closed", ...stamp() };
}
