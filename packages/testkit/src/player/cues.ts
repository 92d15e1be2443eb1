import { type Adapter, createPlayer, type Frame, type Recording } from "@turnwise/core";
import type { FactOf } from "@turnwise/core/adapter";
import { observed } from "../observe.ts";

/** Something that the recorded host did, and that the app must do before the recording goes on. */
export type Cue = { key: string } & (
  | { type: "prompt" | "steer"; text: string }
  | { type: "answer"; outcome: FactOf<"request.end">["outcome"]; answers?: Record<string, string[]> }
  | { type: "interrupt" }
);

/** A recording, marked up for playing. */
export interface Score {
  /** Without the exit, unless that cut the agent's work short. */
  frames: { frame: Frame; cues: Cue[] }[];
  /** Whether the recording has the end of a handshake before its first cue. */
  greets: boolean;
}

/** The names by which a command of the app finds its cue. */
export const cueKey = {
  prompt: (count: number): string => `prompt ${count}`,
  interrupt: (promptsBefore: number): string => `interrupt ${promptsBefore}`,
  answer: (request: string): string => `answer ${request}`,
};

/** Finds the cues by replaying, since only the adapter knows what a line that the host wrote means. */
export function scoreOf(adapter: Adapter, { header, frames }: Recording): Score {
  const score: Score = { frames: [], greets: false };
  const asked = new Set<string>();
  let prompts = 0;
  let cues: Cue[] | undefined;

  const running = (): boolean => player.state.thread()?.turns.at(-1)?.status === "running";
  const listener = observed(adapter, (fact) => {
    if (fact.type === "ready" && prompts === 0) score.greets = true;
    else if (fact.type === "request") asked.add(fact.id);
    else if (fact.type === "cancel" && running()) cues?.push({ type: "interrupt", key: cueKey.interrupt(prompts) });
    else if (fact.type === "request.end" && asked.delete(fact.id) && fact.outcome !== "cancelled") {
      cues?.push({ type: "answer", key: cueKey.answer(fact.id), outcome: fact.outcome, answers: fact.answers });
    } else if (fact.type === "prompt.sent") {
      cues?.push({ type: running() ? "steer" : "prompt", key: cueKey.prompt(++prompts), text: fact.text });
    }
  });
  const player = createPlayer(listener, header);

  for (const frame of frames) {
    const cutShort = !player.state.idle || (prompts === 0 && !score.greets);
    if (frame.ch === "exit" && (frame.requested || !cutShort)) break;
    cues = frame.ch === "in" ? [] : undefined;
    player.push(frame);
    score.frames.push({ frame, cues: cues ?? [] });
  }
  return score;
}
