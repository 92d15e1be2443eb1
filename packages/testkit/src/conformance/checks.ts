import { isDeepStrictEqual } from "node:util";
import { type Adapter, type Item, type Snapshot, type Turn, TurnwiseError } from "@turnwise/core";
import type { Fixture } from "./fixtures.ts";
import { type Finding, type Run, type RunOptions, run } from "./run.ts";
import { firstDifference } from "./same-threads.ts";
import { brief, mismatchesOf, type ThreadTruth } from "./truth.ts";
import * as variants from "./variants.ts";
import { killed, type Numbered } from "./variants.ts";

/** The checks of the conformance suite, in the order in which they run. */
export const CHECKS = ["truth", "rules", "pure", "kill", "interleave", "fields", "noise", "fuzz"] as const;
/** One check of the conformance suite. */
export type CheckName = (typeof CHECKS)[number];

/** Options of {@link checkConformance}. */
export interface ConformanceOptions {
  /** The default is all of them. */
  checks?: readonly CheckName[];
  /** The number of mutated replays. The default is `$TURNWISE_FUZZ`, or else 10. */
  rounds?: number;
  /** A replay that takes longer counts as hung. The default is 30 seconds. */
  timeoutMs?: number;
}

/** One way in which an adapter fails on a recording. */
export interface ConformanceFailure {
  check: CheckName;
  /** The recording's frame at which it showed, from 1. The header is not a frame. */
  frame: number;
  /** Such as `rule 9`, `truth`, `hang`, or a diagnostic's code. */
  rule: string;
  /** All of the above in a sentence, with what was done to the frame. */
  message: string;
}

const DEFAULT_ROUNDS = 10;
/** Cutting at every frame is quadratic, so a longer recording is cut at evenly spread ones. More rounds allow more. */
const CUTS_PER_ROUND = 50;
const FINDINGS_PER_CHECK = 10;

class Subject {
  readonly frames: Numbered[];
  #whole: Run | undefined;

  constructor(
    readonly adapter: Adapter,
    readonly fixture: Fixture,
    readonly rounds: number,
    readonly timeoutMs: number,
  ) {
    this.frames = fixture.recording.frames.map((frame, index) => ({ frame, number: index + 1 }));
  }

  /** The undisturbed recording, to the session's close. */
  get whole(): Run {
    this.#whole ??= this.run(killed(this.frames));
    return this.#whole;
  }

  run(frames: Numbered[], options?: Partial<RunOptions>): Run {
    return run(this.adapter, this.fixture.recording.header, frames, { timeoutMs: this.timeoutMs, ...options });
  }

  /** The faults of a disturbed run, or else how its threads differ from the undisturbed one's. */
  compare(variant: Run, rule: string, what: string): Finding[] {
    if (variant.faults.length > 0) return variant.faults;
    const mismatch = firstDifference(this.whole.snapshot, variant.snapshot);
    if (!mismatch) return [];
    return [{ at: variant.changedAt.get(mismatch.id ?? ""), rule, message: `${what}, ${mismatch.message}` }];
  }
}

function against(truth: ThreadTruth, subject: Subject, frames: Numbered[], rule: string): Finding[] {
  const { snapshot, changedAt } = subject.run(frames);
  return mismatchesOf(truth, snapshot).map(({ id = "", message }) => ({
    at: changedAt.get(id) ?? frames.at(-1),
    rule,
    message,
  }));
}

function truth(subject: Subject): Finding[] {
  const { truth: expected } = subject.fixture;
  if (!expected) return [];
  const { midway } = expected;
  return [
    ...against(expected, subject, subject.frames, "truth"),
    ...(midway ? against(midway, subject, subject.frames.slice(0, midway.lines - 1), "midway truth") : []),
  ];
}

function rules({ whole }: Subject): Finding[] {
  // Neither is the adapter's doing: the host passed something over, or the suite's own kill cut a thought short.
  const own = whole.diagnostics.filter(({ at }) => at?.frame.ch !== "skip" && at?.note === undefined);
  return [...whole.faults, ...own];
}

function pure(subject: Subject): Finding[] {
  const first = subject.whole;
  const second = subject.run(killed(subject.frames));
  const length = Math.max(first.events.length, second.events.length);
  for (let index = 0; index < length; index++) {
    const [one, two] = [first.events[index], second.events[index]];
    if (isDeepStrictEqual(one, two)) continue;
    const message = `a second replay gave ${brief(two)} in place of ${brief(one)}`;
    return [{ at: first.causes[index] ?? second.causes[index], rule: "no clock, randomness or shared state", message }];
  }
  return [];
}

function everything({ threads }: Snapshot): (Turn | Item)[] {
  return threads.flatMap(({ turns }) => turns.flatMap((turn) => [turn, ...turn.items]));
}

function killAt(subject: Subject, count: number): Finding[] {
  const frames = killed(subject.frames.slice(0, count));
  const { faults, snapshot, factsAtExit } = subject.run(frames, { trustedFrames: count });
  if (faults.length > 0 || factsAtExit === 0) return faults;
  const outcomes = new Map(everything(snapshot).map(({ id, status }) => [id, status]));
  return everything(subject.run(frames, { trustedFrames: count, hideExit: true }).snapshot).flatMap((each) => {
    const outcome = outcomes.get(each.id) ?? "gone";
    if (outcome === each.status || (each.status !== "interrupted" && outcome !== "gone")) return [];
    const message = `${"kind" in each ? each.kind : "turn"} ${each.id} should be ${each.status}, but is ${outcome}`;
    return [{ at: frames.at(-1), rule: "rule 4", message }];
  });
}

function kill(subject: Subject): Finding[] {
  const cuts = killed(subject.frames).findIndex(({ frame }) => frame.ch === "exit");
  const step = Math.max(1, Math.ceil(cuts / (Math.max(subject.rounds, DEFAULT_ROUNDS) * CUTS_PER_ROUND)));
  for (let count = 0; count <= cuts; count += step) {
    const findings = killAt(subject, count);
    if (findings.length > 0) return findings;
  }
  return [];
}

function interleave(subject: Subject): Finding[] {
  if (!subject.frames.some(({ frame }) => frame.ch === "file" || frame.ch === "err")) return [];
  const random = variants.seeded(subject.fixture.name);
  const orders: [string, (first: number, last: number) => number][] = [
    ["as early as can be", (first) => first],
    ["as late as can be", (_, last) => last],
  ];
  for (let round = 1; round <= subject.rounds; round++) {
    orders.push([`in shuffle ${round}`, (first, last) => first + random(last - first + 1)]);
  }
  for (const [when, place] of orders) {
    const frames = variants.interleaved(killed(subject.frames), subject.whole.watchedAt, place);
    const findings = subject.compare(subject.run(frames), "rule 9", `with the lines of files and stderr ${when}`);
    if (findings.length > 0) return findings;
  }
  return [];
}

function fields(subject: Subject): Finding[] {
  const known = new Set(subject.whole.diagnostics.map(({ at }) => at?.number));
  for (const first of [false, true]) {
    const variant = subject.run(variants.withUnknownFields(killed(subject.frames), first));
    const complaints = variant.diagnostics.filter(({ at }) => !known.has(at?.number));
    const findings = [...complaints, ...subject.compare(variant, "unknown fields are ignored", "with unknown fields")];
    if (findings.length > 0) return findings;
  }
  return [];
}

function noise(subject: Subject): Finding[] {
  const kinds = { "unknown messages": variants.UNKNOWN_MESSAGES, garbage: variants.GARBAGE };
  return Object.entries(kinds).flatMap(([kind, lines]) => {
    const frames = variants.withLines(killed(subject.frames), lines);
    const variant = subject.run(frames);
    const reported = new Set(variant.diagnostics.map(({ at }) => at));
    const heard = frames.slice(0, frames.indexOf(variant.causes.at(-1) as Numbered));
    const at = heard.find((each) => each.strange && !reported.has(each));
    const rule = "what is not understood is a diagnostic, and the session goes on";
    const findings = subject.compare(variant, rule, `among ${kind}`);
    return findings.length === 0 && at ? [{ at, rule, message: "the line was dropped in silence" }] : findings;
  });
}

function fuzz(subject: Subject): Finding[] {
  for (let round = 1; round <= subject.rounds; round++) {
    const frames = variants.mutated(subject.frames, variants.seeded(`${subject.fixture.name} ${round}`));
    const [fault] = subject.run(killed(frames)).faults;
    if (!fault) continue;
    const earlier = frames.slice(0, frames.indexOf(fault.at as Numbered)).filter(({ note }) => note !== undefined);
    const history = earlier.slice(-5).map(({ number, note }) => `; frame ${number} came ${note}`);
    return [{ ...fault, message: `${fault.message} (round ${round}${history.join("")})` }];
  }
  return [];
}

const RUNNERS: Record<CheckName, (subject: Subject) => Finding[]> = {
  truth,
  rules,
  pure,
  kill,
  interleave,
  fields,
  noise,
  fuzz,
};

/** Runs the conformance checks on one recording, with no test framework. Empty if the adapter passes. */
export function checkConformance(
  adapter: Adapter,
  fixture: Fixture,
  options: ConformanceOptions = {},
): ConformanceFailure[] {
  const { checks = CHECKS, rounds = Number(process.env.TURNWISE_FUZZ || DEFAULT_ROUNDS), timeoutMs = 30_000 } = options;
  if (!Number.isSafeInteger(rounds) || rounds < 0) {
    throw new TurnwiseError("invalid_argument", "TURNWISE_FUZZ, or `rounds`, must be a whole number.");
  }
  const subject = new Subject(adapter, fixture, rounds, timeoutMs);
  const failures: ConformanceFailure[] = [];
  for (const check of checks) {
    for (const { at, rule, message } of RUNNERS[check](subject).slice(0, FINDINGS_PER_CHECK)) {
      const frame = at?.number ?? subject.frames.length;
      const where = `${fixture.name}.jsonl, frame ${frame}${at?.note ? `, ${at.note}` : ""}`;
      failures.push({ check, frame, rule, message: `${check}: ${where}: ${rule}: ${message}` });
    }
    // The later checks disturb the recording, and would only repeat what is wrong with it undisturbed.
    if (check === "rules" && subject.whole.faults.length > 0) break;
  }
  return failures;
}
