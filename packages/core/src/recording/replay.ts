import type { Adapter } from "../contract/adapter.ts";
import type { Frame } from "../contract/frame.ts";
import { Machine } from "../machine/machine.ts";
import { checkAdapter, initialInfo, Pipeline } from "../machine/pipeline.ts";
import { type Listener, SessionState } from "../state/state.ts";
import { parseRecording, type Recording, type RecordingHeader } from "./format.ts";

/** Options of {@link replay} and {@link createPlayer}. */
export interface ReplayOptions {
  /** Hears every event, from the first. */
  onEvent?: Listener;
  /** How much of each command's output is kept. The default is 256 KiB. */
  maxOutputBytes?: number;
}

/** A replay that takes its frames one at a time. */
export interface Player {
  readonly state: SessionState;
  push(frame: Frame): void;
}

/** Starts a replay. Frames take the same path as in a live session, and what the decoder writes is dropped. */
export function createPlayer(
  adapter: Adapter,
  { cwd = "", startedAt = 0 }: Pick<RecordingHeader, "cwd" | "startedAt">,
  { onEvent, maxOutputBytes }: ReplayOptions = {},
): Player {
  checkAdapter(adapter);
  const state = new SessionState();
  if (onEvent) state.subscribe(onEvent);
  const machine = new Machine({ info: initialInfo(adapter, cwd), sink: state, startedAt, maxOutputBytes });
  const pipeline = new Pipeline(adapter, machine);
  return { state, push: (frame) => pipeline.push(frame) };
}

/** The state at the end of a recording. One that stops without an `exit` frame is a session still open. */
export function replay(adapter: Adapter, recording: Recording | string, options?: ReplayOptions): SessionState {
  const { header, frames } = typeof recording === "string" ? parseRecording(recording) : recording;
  const player = createPlayer(adapter, header, options);
  for (const frame of frames) player.push(frame);
  return player.state;
}
