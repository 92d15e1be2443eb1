/** Turns a seed into a sequence of steps. A step names no id: it picks among those that there are when it is played. */
import { Random } from "../fuzz/random.ts";

/** What the model does for a prompt. `stall`, `command`, `background` and `subagent` last until they are released. */
export type Work = "text" | "stall" | "tool" | "command" | "background" | "subagent";

/**
 * When a step is played, counted from the one before: in the same tick; a millisecond later; inside the listener of the
 * next event; once the agent waits for something; once the step before has settled; or once the session is idle.
 */
export type Pace = "now" | "soon" | "event" | "blocked" | "settled" | "idle";

const COMMANDS = {
  prompt: 10,
  steer: 4,
  withdraw: 1,
  resend: 1,
  interrupt: 3,
  abort: 2,
  answer: 1,
  setOption: 2,
  stop: 1,
  compact: 2,
  rewind: 3,
};

export type Command = keyof typeof COMMANDS;
/** `fork` goes on in the copy, and `forkAside` in the original. The other of the two is checked at the end. */
export type Action = Command | "close" | "kill" | "reopen" | "fork" | "forkAside" | "check";

export interface Step {
  pace: Pace;
  action: Action;
  /** For a prompt or steer. */
  work: Work;
  /** Chooses among the candidates, by remainder. */
  pick: number;
}

type Weights<Key extends string> = Partial<Record<Key, number>>;

const WORK: Weights<Work> = { text: 6, stall: 4, tool: 2, command: 2, background: 1, subagent: 1 };
const RACING: Weights<Pace> = { now: 1, soon: 1, event: 1 };
const ANY_PACE: Weights<Pace> = { now: 2, soon: 2, event: 2, blocked: 3, settled: 2, idle: 1 };
const PACES: Partial<Record<Action, Weights<Pace>>> = {
  answer: { blocked: 5, event: 1 },
  stop: { blocked: 3, event: 1 },
  interrupt: { ...RACING, blocked: 3 },
  abort: { ...RACING, blocked: 2 },
  rewind: { ...RACING, idle: 12 },
  compact: { ...RACING, idle: 4 },
};

/** Every start of an agent costs more than all its turns, so a sequence has few. */
const MAX_RESTARTS = 2;

export function planOf(seed: number): Step[] {
  const random = new Random(`sequence ${seed}`);
  const steps: Step[] = [];
  const chance = (percent: number): boolean => random.below(100) < percent;

  function weighted<Key extends string>(weights: Weights<Key>): Key {
    return random.pick(Object.entries(weights).flatMap(([key, weight]) => Array<Key>(Number(weight)).fill(key as Key)));
  }

  function add(action: Action, paces = PACES[action] ?? ANY_PACE): Step {
    const step = { pace: weighted(paces), action, work: weighted(WORK), pick: random.below(60) };
    steps.push(step);
    return step;
  }

  /** Adds a command, and often one that it gives something to do or to cross. */
  function command(action: Command, paces?: Weights<Pace>): void {
    const { work } = add(action, paces);
    if (action === "prompt" || action === "steer") {
      if (work !== "text" && work !== "stall" && chance(70)) add("answer");
      if ((work === "background" || work === "subagent") && chance(70)) add("stop");
      else if (chance(20)) command(weighted({ withdraw: 2, abort: 1, steer: 1 }), RACING);
    } else if (action === "withdraw") {
      if (chance(50)) add("resend", { ...RACING, settled: 1 });
    } else if (chance(40)) command("prompt", RACING);
  }

  let restarts = 0;
  let forked = false;
  const length = 10 + random.below(10);
  command("prompt");
  while (steps.length < length) {
    if (restarts < MAX_RESTARTS && chance(14)) {
      restarts++;
      const fork: boolean = !forked && chance(30);
      forked ||= fork;
      if (fork && chance(40)) {
        add("forkAside", { idle: 1 });
        continue;
      }
      add(chance(50) ? "close" : "kill");
      if (chance(30)) add(weighted(COMMANDS), { now: 1, soon: 1 });
      add(fork ? "fork" : "reopen", { now: 1 });
      if (chance(60)) add(chance(75) ? "resend" : "withdraw");
    } else if (chance(5)) add("check", { idle: 1 });
    else command(weighted(COMMANDS));
  }
  return steps;
}
