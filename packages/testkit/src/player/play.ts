import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import {
  type Adapter,
  type Capability,
  parseRecording,
  type Recording,
  type RequestOption,
  TurnwiseError,
} from "@turnwise/core";
import type { Command, Connection, Decoder, DecoderContext, Fact, Signal } from "@turnwise/core/adapter";
import { type Gate, gate } from "../model/script.ts";
import { type Cue, cueKey, type Score, scoreOf } from "./cues.ts";

/** Options of {@link playRecording}. */
export interface PlayOptions {
  /** 1 keeps the recorded pauses, and 2 halves them. The default, `Infinity`, has none. */
  speed?: number;
}

const REDACTED = "[redacted]";
const START = "start";
/** Makes a watched path name no file, so that the host reads nothing there and the recording's lines are the only ones. */
const NOWHERE = ".played";
/** Nothing in a frame tells that it is one of these commands, so the recording can't wait for them. */
const UNPLAYABLE: Capability[] = ["setOption", "stop", "compact", "rewind", "listSessions"];

/** The recording holds the result of each tool and policy, so the app's own are not asked. */
const ANSWERED: Fact["type"][] = ["tool.call", "policy.check", "withdrawn"];

const OUTCOMES: Record<RequestOption["kind"], string> = {
  allow: "allowed",
  allowAlways: "allowed",
  deny: "denied",
  denyAlways: "denied",
  answer: "answered",
};

function recordingOf(recording: Recording | string): Recording {
  return typeof recording === "string" ? parseRecording(recording) : recording;
}

/** The text of each prompt and steer in a recording, in order. */
export function recordedPrompts(adapter: Adapter, recording: Recording | string): string[] {
  const cues = scoreOf(adapter, recordingOf(recording)).frames.flatMap((each) => each.cues);
  return cues.flatMap((cue) => ("text" in cue ? [cue.text] : []));
}

/**
 * An agent that plays a recording through its real adapter, for `openSession`. It waits wherever the recorded host
 * prompted, steered, answered or interrupted until the app does the same. The prompts' words are the app's own.
 */
export function playRecording(
  adapter: Adapter,
  recording: Recording | string,
  { speed = Number.POSITIVE_INFINITY }: PlayOptions = {},
): Adapter {
  if (!(speed > 0)) throw new TurnwiseError("invalid_argument", "`speed` must be a number above 0.");
  const { header, frames } = recordingOf(recording);
  if (header.protocol !== adapter.protocol) {
    const message = `The recording's protocol is ${header.protocol}, and the adapter's is ${adapter.protocol}.`;
    throw new TurnwiseError("invalid_argument", message);
  }
  const score = scoreOf(adapter, { header, frames });
  const cues = new Map(score.frames.flatMap((each) => each.cues.map((cue) => [cue.key, cue])));
  const needed = [...cues.values()].flatMap(({ type }) => (type === "steer" || type === "interrupt" ? [type] : []));
  const playable = (declared: readonly Capability[]): Capability[] => [
    ...new Set([...declared.filter((each) => !UNPLAYABLE.includes(each) && each !== "interrupt"), ...needed]),
  ];

  function adjusted(fact: Fact): Fact {
    if (fact.type === "watch") return { ...fact, path: fact.path + NOWHERE };
    return fact.type === "info" && fact.capabilities ? { ...fact, capabilities: playable(fact.capabilities) } : fact;
  }

  function createDecoder(context: DecoderContext): Decoder {
    const real = adapter.createDecoder({
      cwd: header.cwd ?? "",
      options: {},
      folders: [],
      report: (fact) => ANSWERED.includes(fact.type) || context.report(adjusted(fact)),
      write() {},
      serve() {},
    });
    let prompts = 0;
    return {
      decode: (frame) =>
        real.decode(frame.ch === "quiet" ? { ...frame, path: frame.path.slice(0, -NOWHERE.length) } : frame),
      encode(command) {
        if (command.type === "start" && !score.greets && cues.size > 0) context.report({ type: "ready" });
        context.serve(keyOf(command, prompts, cues));
        if (command.type === "prompt" || command.type === "steer") prompts++;
      },
    };
  }

  return {
    contract: 1,
    name: adapter.name,
    protocol: adapter.protocol,
    options: adapter.options,
    capabilities: playable(adapter.capabilities),
    native: ["tools"],
    policyKinds: adapter.policyKinds,
    connect: async ({ receive }) => connect(score, speed, receive),
    createDecoder,
  };
}

/** The cue that a command stands for. Throws if the recording goes another way. */
function keyOf(command: Command, prompts: number, cues: Map<string, Cue>): string {
  const refuse = (message: string): never => {
    throw new TurnwiseError("unsupported", message);
  };
  switch (command.type) {
    case "start":
      return START;
    case "prompt":
    case "steer":
      return cues.get(cueKey.prompt(prompts + 1))?.key ?? refuse(`The recording has only ${prompts} prompt(s).`);
    case "interrupt":
      return cues.get(cueKey.interrupt(prompts))?.key ?? refuse("In the recording, this turn is not interrupted.");
    case "answer": {
      const cue = cues.get(cueKey.answer(command.request));
      if (cue?.type !== "answer") return refuse("In the recording, this request is never answered.");
      const outcome = OUTCOMES[command.option.kind];
      if (cue.outcome !== outcome) return refuse(`In the recording, this request is ${cue.outcome}, not ${outcome}.`);
      // A recording leaves a secret answer out.
      const other = Object.entries(cue.answers ?? {}).find(
        ([id, given]) => !given.includes(REDACTED) && !isDeepStrictEqual(given, command.answers?.[id] ?? []),
      );
      return other ? refuse(`In the recording, the answer to "${other[0]}" is ${JSON.stringify(other[1])}.`) : cue.key;
    }
    default:
      return refuse(`A recording can't play ${command.type}.`);
  }
}

function connect({ frames }: Score, speed: number, receive: (signal: Signal) => void): Connection {
  const gates = new Map<unknown, Gate>();
  const closing = new AbortController();

  function gateOf(key: unknown): Gate {
    const found = gates.get(key) ?? gate();
    gates.set(key, found);
    return found;
  }

  async function play(signal: AbortSignal): Promise<void> {
    await gateOf(START).pass();
    let origin = performance.now();
    for (const { frame, cues } of frames) {
      const { t, ...recorded } = frame;
      for (const { key } of cues) await gateOf(key).pass();
      if (cues.length > 0) origin = performance.now() - t / speed;
      const wait = origin + t / speed - performance.now();
      await (wait > 0 ? sleep(wait, undefined, { signal }) : breathe(undefined, { signal }));
      receive(recorded.ch === "quiet" ? { ...recorded, path: recorded.path + NOWHERE } : recorded);
    }
  }

  play(closing.signal).catch((error) => {
    if (!closing.signal.aborted) throw error;
  });
  return {
    write() {},
    async serve(key) {
      gateOf(key).open();
      return [];
    },
    close: async () => closing.abort(),
  };
}
