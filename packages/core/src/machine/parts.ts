import type { RequestOption } from "../model/request.ts";
import type { SessionInfo, Snapshot, UnsentPrompt } from "../model/session.ts";
import type { EventSink } from "../state/sink.ts";
import { Clock } from "./clock.ts";
import { Deferred } from "./deferred.ts";
import { Feeds, type FileFollower } from "./feeds.ts";
import { Items } from "./items.ts";
import { Log } from "./log.ts";
import { Prompts } from "./prompts.ts";
import { Requests } from "./requests.ts";
import { Turns } from "./turns.ts";

/** What the machine asks of a live session. */
export interface Effects extends FileFollower {
  /** Deny a request that is past the limit. */
  refuse(request: string, option: RequestOption): void;
}

export interface MachineOptions {
  info: SessionInfo;
  sink: EventSink;
  /** The time of frame time 0. */
  startedAt: number;
  /** Without them this is a replay. */
  effects?: Effects;
  maxOutputBytes?: number;
  /** A closed session whose log this one continues. */
  previous?: Snapshot;
  /** The prompts of a fork's original. The fork shows one only if its agent turns out to hold it. */
  leftBehind?: UnsentPrompt[];
  /** Another conversation with an agent begins with this run. */
  handOver?: boolean;
  /** Keeps request ids apart from those of other sessions. */
  nonce?: string;
}

/** The machine's state. Each part changes only its own, and what couples them is in `rules`. */
export interface Parts extends Readonly<Pick<MachineOptions, "effects" | "maxOutputBytes">> {
  readonly log: Log;
  readonly clock: Clock;
  readonly deferred: Deferred;
  readonly prompts: Prompts;
  readonly turns: Turns;
  readonly items: Items;
  readonly requests: Requests;
  readonly feeds: Feeds;
}

export function createParts({
  info,
  sink,
  startedAt,
  effects,
  maxOutputBytes,
  previous,
  leftBehind = [],
  nonce,
}: MachineOptions): Parts {
  const log = new Log(sink, info, startedAt, previous?.seq);
  const clock = new Clock();
  const deferred = new Deferred(log);
  return {
    log,
    clock,
    deferred,
    prompts: new Prompts(log, deferred, previous?.unsent ?? [], leftBehind),
    turns: new Turns(log, clock, deferred, previous?.threads[0]?.turns ?? []),
    items: new Items(log, deferred),
    requests: new Requests(log, nonce),
    feeds: new Feeds(clock, effects),
    effects,
    maxOutputBytes,
  };
}
