import { createPlayer, type Frame, type Listener, type SessionState } from "@turnwise/core";
import type { Shape, Stream } from "./shape.ts";

const PROTOCOLS = ["claude", "acp", "omp", "pi", "codex"];
const LINES_PER_BLOCK = 100;

/** A turn of middling size: a few messages and commands, and a subagent. */
export const TURN: Shape = { turns: 1, items: 5, deltas: 40, subagents: 1 };

/** Lines as they come off a pipe, in blocks that must be split, beside the frames that they belong to. */
export type Traffic = { text: string; frames: Frame[] }[];

/** The streams that `args` name, or all of them. */
export async function streamsOf(args: string[]): Promise<Stream[]> {
  const named = PROTOCOLS.filter((protocol) => args.includes(protocol));
  const load = async (protocol: string): Promise<Stream> => (await import(`./streams/${protocol}.ts`)).default;
  return Promise.all((named.length > 0 ? named : PROTOCOLS).map(load));
}

export function trafficOf(stream: Stream, shape: Shape): Traffic {
  const traffic: Traffic = [];
  let frames: Frame[] = [];
  let lines: string[] = [];
  const flush = (): void => {
    traffic.push({ text: Buffer.from(lines.join("\n")).toString(), frames });
    frames = [];
    lines = [];
  };
  for (const frame of stream.frames(shape)) {
    lines.push("line" in frame ? frame.line : "");
    if (frames.push("line" in frame ? { ...frame, line: "" } : frame) === LINES_PER_BLOCK) flush();
  }
  flush();
  return traffic;
}

export function frameCount(traffic: Traffic): number {
  return traffic.reduce((sum, { frames }) => sum + frames.length, 0);
}

/** The least that any consumer must do: split the agent's lines and parse each. */
export function floor(traffic: Traffic): unknown {
  let last: unknown;
  for (const { text, frames } of traffic) {
    const lines = text.split("\n");
    for (let i = 0; i < frames.length; i++) {
      const ch = frames[i]?.ch;
      if (ch === "out" || ch === "file") last = JSON.parse(lines[i] as string);
    }
  }
  return last;
}

/** Splits the same lines, and takes them through the adapter and the machine into the state. */
export function toState({ adapter }: Stream, traffic: Traffic, onEvent?: Listener): SessionState {
  const player = createPlayer(adapter, { cwd: "/home/user/project" }, { onEvent });
  for (const { text, frames } of traffic) {
    const lines = text.split("\n");
    for (let i = 0; i < frames.length; i++) {
      const frame = frames[i] as Frame;
      const line = lines[i] as string;
      if (frame.ch === "file") player.push({ t: frame.t, ch: frame.ch, path: frame.path, line });
      else player.push("line" in frame ? { t: frame.t, ch: frame.ch, line } : frame);
    }
  }
  const [fault] = player.state.snapshot().diagnostics;
  if (fault) throw new Error(`The ${adapter.name} stream is not understood: ${JSON.stringify(fault)}`);
  return player.state;
}
