import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createPlayer, type Frame, parseRecording, type SessionEvent, type Snapshot } from "@turnwise/core";
import { openSession, type SessionOptions } from "@turnwise/core/node";
import { checkEvents } from "@turnwise/testkit";
import { expect, onTestFinished, vi } from "vitest";
import { claude } from "../src/index.ts";

export const FIXTURES = new URL("../../../test-fixtures/", import.meta.url);

export const framesOf = (name: string): Frame[] =>
  parseRecording(readFileSync(new URL(`recordings/claude/${name}.jsonl`, FIXTURES), "utf8")).frames;

/** The message on a frame's line. */
export const messageOf = (frame: Frame) => ("line" in frame && frame.ch !== "err" ? JSON.parse(frame.line) : {});

/** Replays frames, holds the events to the machine's rules, and can go on with more. */
export function play(frames: Frame[]) {
  const events: SessionEvent[] = [];
  const player = createPlayer(claude(), { cwd: "/home/user/project" }, { onEvent: (event) => events.push(event) });
  function push(...more: Frame[]): Snapshot {
    for (const frame of more) player.push(frame);
    expect(checkEvents(events)).toEqual([]);
    return player.state.snapshot();
  }
  return { snapshot: push(...frames), events, push };
}

export const replayed = (name: string): Snapshot => play(framesOf(name)).snapshot;

export const out = (line: object, t = 0): Frame => ({ t, ch: "out", line: JSON.stringify(line) });

/** Decodes lines of stdout alone, as a capture has them. */
export const decoded = (...lines: object[]): Snapshot => play(lines.map((line) => out(line))).snapshot;

export const itemsOf = (from, kind?: string) =>
  (from.threads?.[0].turns ?? from.turns ?? [from])
    .flatMap((turn) => turn.items)
    .filter((item) => kind === undefined || item.kind === kind);

export const textsOf = (from): string[] => itemsOf(from, "assistant").map(({ text }) => text);

/** The threads as one tree, without what depends on the moment at which a frame came. */
export function treeOf({ threads }: Snapshot) {
  const turnsOf = (thread) =>
    thread.turns.map(({ id: _id, startedAt: _start, endedAt: _end, ...turn }) => ({
      ...turn,
      items: turn.items.map(({ startedAt: _start, endedAt: _end, ...item }) =>
        item.threadId ? { ...item, turns: turnsOf(threads.find(({ id }) => id === item.threadId)) } : item,
      ),
    }));
  return { turns: turnsOf(threads[0]) };
}

let count = 0;

export const system = (subtype: string, fields = {}) => ({ type: "system", subtype, uuid: `u${++count}`, ...fields });
export const result = (fields = {}) => ({ type: "result", subtype: "success", is_error: false, ...fields });

export function assistant(block: string | object, fields = {}) {
  const content = [typeof block === "string" ? { type: "text", text: block } : block];
  const message = { id: `msg${++count}`, model: "claude-sonnet-4-5", content };
  return { type: "assistant", uuid: `u${count}`, message, ...fields };
}

export const toolUse = (id: string, name: string, input: object, fields = {}) =>
  assistant({ type: "tool_use", id, name, input }, fields);

export function toolResult(id: string, content: unknown, { is_error = false, ...fields } = {}) {
  const message = { content: [{ type: "tool_result", tool_use_id: id, content, is_error }] };
  return { type: "user", uuid: `u${++count}`, message, ...fields };
}

export function temporaryFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "turnwise-claude-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const until = <Value>(find: () => Value) => vi.waitUntil(find, { timeout: 30_000, interval: 5 });

/** A live session with the real decoder and file tail. The test speaks for Claude Code, once it has shaken hands. */
export async function converse(options: SessionOptions = {}, handshake = {}) {
  const projects = temporaryFolder();
  const written = [];
  const frames: Frame[] = [];
  let receive = (_signal) => {};
  const say = (...lines: object[]) => {
    for (const line of lines) receive({ ch: "out", line: JSON.stringify(line) });
  };
  const respond = ({ request_id }, fields) =>
    say({ type: "control_response", response: { subtype: "success", request_id, ...fields } });
  const adapter = claude();
  const session = await openSession(
    {
      ...adapter,
      async connect(context) {
        receive = context.receive;
        function write(line: string) {
          const message = JSON.parse(line);
          written.push(message);
          if (message.request?.subtype === "initialize")
            queueMicrotask(() => respond(message, { response: handshake }));
        }
        return { folders: [projects], write, async close() {} };
      },
      createDecoder(context) {
        const decoder = adapter.createDecoder(context);
        function decode(frame: Frame) {
          frames.push(frame);
          decoder.decode(frame);
        }
        return { decode, encode: (command) => decoder.encode(command) };
      },
    },
    options,
  );
  onTestFinished(() => session.close());

  /** Sends a prompt, which the agent takes. */
  async function begin(text = "Go") {
    const turn = session.prompt(text);
    const { uuid } = await until(() => written.find((line) => line.message?.content === text));
    say(
      { type: "command_lifecycle", command_uuid: uuid, state: "started" },
      system("init", { cwd: "/project", session_id: "session" }),
    );
    return { turn };
  }
  const requested = (subtype: string) => until(() => written.findLast((line) => line.request?.subtype === subtype));
  return { session, projects, written, frames, say, respond, begin, requested };
}
