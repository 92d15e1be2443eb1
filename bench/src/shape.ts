import type { Adapter, Frame } from "@turnwise/core";

/** The size of a generated session, on each axis that must scale linearly. */
export interface Shape {
  turns: number;
  /** Per turn: pairs of one streamed message and one shell command. */
  items: number;
  /** Per message. */
  deltas: number;
  /** Per turn, each with one message and one command of its own. */
  subagents: number;
}

/** Sessions of any size in one protocol, with lines like those of the real recordings. */
export interface Stream {
  adapter: Adapter;
  /** Each delta repeats its whole message, so one long message is quadratic on the wire itself. */
  cumulative?: true;
  frames(shape: Shape): Iterable<Frame>;
}
