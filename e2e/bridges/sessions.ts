/** The sessions that each bridge's tests pass through it. */
import { readdirSync, readFileSync } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import { acp } from "@turnwise/adapter-acp";
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { omp, pi } from "@turnwise/adapter-omp";
import {
  type Adapter,
  createPlayer,
  type Frame,
  type Item,
  parseRecording,
  type Recording,
  type SessionEvent,
  SessionState,
} from "@turnwise/core";
import { type LocalSession, openSession, type SessionOptions } from "@turnwise/core/node";
import { loadRecordings, playRecording } from "@turnwise/testkit";
import { onTestFinished } from "vitest";

const FOLDER = new URL("../../test-fixtures/recordings/", import.meta.url);
const ADAPTERS = [claude(), acp({ command: "unused" }), omp(), pi(), codex()];

function adapterOf({ header }: Recording): Adapter {
  return ADAPTERS.find(({ protocol }) => protocol === header.protocol) as Adapter;
}

/** The events of each frame. An agent that the frames leave running crashes. */
function batchesOf(recording: Recording, frames: Frame[]): SessionEvent[][] {
  const batches: SessionEvent[][] = [[]];
  const player = createPlayer(adapterOf(recording), recording.header, {
    onEvent: (event) => batches.at(-1)?.push(event),
  });
  const crash: Frame = { ch: "exit", t: (frames.at(-1)?.t ?? 0) + 1, code: 1, signal: null };
  for (const frame of [...frames, crash]) {
    batches.push([]);
    if (player.state.status === "open") player.push(frame);
  }
  return batches.filter((batch) => batch.length > 0);
}

/** Every recording, whole and with a crash two thirds of the way through. */
export const SESSIONS: { name: string; batches: () => SessionEvent[][] }[] = readdirSync(FOLDER, {
  withFileTypes: true,
})
  .filter((entry) => entry.isDirectory())
  .flatMap((folder) =>
    loadRecordings(new URL(folder.name, FOLDER)).flatMap(({ name, recording }) => {
      const { frames } = recording;
      const cut = frames.slice(0, Math.ceil((frames.length * 2) / 3));
      return [
        { name: `${folder.name}/${name}`, batches: () => batchesOf(recording, frames) },
        { name: `${folder.name}/${name}, crashed`, batches: () => batchesOf(recording, cut) },
      ];
    }),
  );

/** Lets readers run after each batch, so that they see every step. */
export async function feed(state: SessionState, batches: SessionEvent[][]): Promise<void> {
  for (const batch of batches) {
    for (const event of batch) state.apply(event);
    await breathe();
  }
}

/** Every item, with the ids of its turn and of the subagent that it belongs to. */
export function itemsOf(state: SessionState): { item: Item; turnId: string; parentId: string | undefined }[] {
  return state
    .snapshot()
    .threads.flatMap(({ turns, parentItemId }) =>
      turns.flatMap((turn) => turn.items.map((item) => ({ item, turnId: turn.id, parentId: parentItemId }))),
    );
}

/** A session on an agent that plays a recording, such as `claude/edit`. It closes with the test. */
export async function play(name: string, options?: SessionOptions): Promise<LocalSession> {
  const recording = parseRecording(readFileSync(new URL(`${name}.jsonl`, FOLDER), "utf8"));
  const session = await openSession(playRecording(adapterOf(recording), recording), options);
  onTestFinished(() => session.close());
  return session;
}

/** A state that a test writes by hand, in a turn `t` that has taken the prompt `p`. */
export function handwritten() {
  const state = new SessionState();
  const emit = (type: string, fields: object = {}): void => {
    const seq = state.seq + 1;
    state.apply({ type, seq, at: 1_800_000_000_000 + seq, threadId: "root", turnId: "t", ...fields } as SessionEvent);
  };
  const start = (id: string, kind: string, fields: object = {}, place: object = {}): void => {
    const blank = kind === "command" ? { command: "ls", output: "", exitCode: null } : { text: "" };
    const item = { id, kind, status: "running", startedAt: 1_800_000_000_000 + state.seq, ...blank, ...fields };
    emit("item.started", { itemId: id, item, ...place });
  };
  const end = (itemId: string, status = "completed"): void => emit("item.ended", { itemId, status });
  emit("session.opened", { info: { agent: "test", cwd: "/", capabilities: [], configOptions: [], slashCommands: [] } });
  emit("session.activity", { idle: false });
  emit("turn.started", { origin: "user" });
  start("p", "user", { text: "Go." });
  end("p");
  return {
    state,
    emit,
    start,
    end,
    delta: (itemId: string, text: string, field = "text"): void => emit("item.delta", { itemId, field, text }),
    update: (itemId: string, patch: object): void => emit("item.updated", { itemId, patch }),
    finish(status = "completed"): void {
      emit("turn.ended", { status });
      emit("session.activity", { idle: true });
    },
  };
}

/** Counts the subscriptions that are made to `state` from now on and not yet ended. */
export function countSubscriptions(state: SessionState): () => number {
  const active = new Set<unknown>();
  const subscribe = state.subscribe.bind(state);
  state.subscribe = (listener) => {
    const stop = subscribe(listener);
    active.add(stop);
    return () => active.delete(stop) && stop();
  };
  return () => active.size;
}

/** How the recorded host settled each request. The player takes no other answer. */
export function recordedOutcomes(name: string): string[] {
  const events = SESSIONS.find((each) => each.name === name)?.batches() ?? [];
  return events.flat().flatMap((event) => (event.type === "request.closed" ? [event.outcome] : []));
}
