import { stringOf } from "@turnwise/core/adapter";
import { type Fields, type Report, textOf } from "../values.ts";
import { type Lane, place } from "./lane.ts";
import type { EndStatus, Outcome } from "./outcome.ts";

/** One stretch of a subagent's work, and so one turn of its thread. */
export interface Run extends Lane {
  readonly thread: string;
  readonly turn: string;
  readonly index: number;
  /** The item that holds the run's task, where it has one. */
  promptItem?: string;
  /** The message that closes the run's rows. */
  until?: string;
  /** By the agent's clock. Set once the agent has reported the end. */
  endedAt?: number;
  /** The last thing that it said, which is its report where the agent names no other. */
  lastText?: string;
  completed?: boolean;
}

export interface Subagent {
  /** Its item. */
  readonly id: string;
  readonly runs: [Run, ...Run[]];
  description: string;
  /** The agent's own id, which is also the task's and names the transcript. */
  agentId?: string;
  background: boolean;
  summaryRank: number;
}

export interface Launch {
  description?: string;
  agentType?: string;
  prompt?: string;
  background: boolean;
}

/** Where a report comes from. A later entry is more exact, and wins whichever arrives first. */
const SOURCES = ["lastText", "text", "notification", "result", "handback"] as const;

const ACKNOWLEDGEMENT = "Async agent launched";
const AGENT_ID = /(?:^|\n)agentId: ([\w-]+)/g;
const HAND_BACK = /^\[Subagent hand-back\].*The report follows:\n/m;

export const lastRun = (subagent: Subagent): Run => subagent.runs.at(-1) ?? subagent.runs[0];

/** The subagents of a conversation, by each name that they go by. */
export class Subagents {
  readonly #report: Report;
  readonly #byItem = new Map<string, Subagent>();
  readonly #byAgentId = new Map<string, Subagent>();

  constructor(report: Report) {
    this.#report = report;
  }

  byItem(id: string | null | undefined): Subagent | undefined {
    return id ? this.#byItem.get(id) : undefined;
  }

  byAgentId(id: string | null | undefined): Subagent | undefined {
    return id ? this.#byAgentId.get(id) : undefined;
  }

  launch(id: string, lane: Lane, { description = "", agentType, prompt, background }: Launch): Subagent {
    const run: Run = { thread: id, turn: `${id}:run0`, index: 0 };
    const subagent: Subagent = { id, runs: [run], description, background, summaryRank: -1 };
    this.#byItem.set(id, subagent);
    const where = place(lane, id);
    this.#report({ type: "item", kind: "subagent", id, ...where, run: run.turn, description, agentType, background });
    this.assign(run, prompt);
    return subagent;
  }

  rerun(subagent: Subagent, prompt: string | undefined): Run {
    const index = subagent.runs.length;
    const run: Run = { thread: subagent.id, turn: `${subagent.id}:run${index}`, index };
    subagent.runs.push(run);
    this.#report({ type: "rerun", id: subagent.id, run: run.turn });
    this.assign(run, prompt);
    return run;
  }

  /** Reports the task of a run, which is the first item of its turn. */
  assign(run: Run, prompt: string | undefined): void {
    if (prompt === undefined) return;
    const { thread, turn } = run;
    const id = `${turn}:prompt`;
    run.promptItem = id;
    this.#report({ type: "item", kind: "user", id, thread, turn, after: null, text: prompt, status: "completed" });
  }

  name(subagent: Subagent, agentId: string | undefined): void {
    if (agentId === undefined || subagent.agentId === agentId) return;
    subagent.agentId ??= agentId;
    this.#byAgentId.set(agentId, subagent);
  }

  setBackground(subagent: Subagent, background: boolean): void {
    if (subagent.background === background) return;
    subagent.background = background;
    this.#report({ type: "item", kind: "subagent", id: subagent.id, background });
  }

  summarize(subagent: Subagent, run: Run, source: (typeof SOURCES)[number], summary: string | null | undefined): void {
    const rank = run.index * SOURCES.length + SOURCES.indexOf(source);
    if (!summary || rank < subagent.summaryRank) return;
    subagent.summaryRank = rank;
    this.#report({ type: "item", kind: "subagent", id: subagent.id, summary });
  }

  /** Takes in a run's text, from a feed that has all of it in order. */
  said(subagent: Subagent, run: Run, text: string): void {
    run.lastText = text;
    if (run.completed) this.summarize(subagent, run, "lastText", text);
  }

  end(run: Run, status: EndStatus, error?: string): void {
    const survived = status === "completed";
    const subagent = this.byItem(run.thread);
    run.completed = survived;
    if (survived && subagent) this.summarize(subagent, run, "lastText", run.lastText);
    if (status === "failed" && error) {
      this.#report({
        type: "turn",
        thread: run.thread,
        turn: run.turn,
        error: { code: "agent_error", message: error },
      });
    }
    this.#report({ type: "item.end", id: run.thread, run: run.turn, until: run.until, status, error, survived });
  }

  /** Takes in the result of the call that launched a subagent, which may only acknowledge the launch. */
  finishCall(subagent: Subagent, outcome: Outcome): void {
    const { status, text, data } = outcome;
    const [run] = subagent.runs;
    this.name(subagent, agentIdOf(outcome));
    if (isAcknowledgement(outcome)) {
      this.setBackground(subagent, true);
      return;
    }
    if (status !== "completed") {
      this.end(run, status, status === "interrupted" ? undefined : text);
      return;
    }
    if (data?.content) this.summarize(subagent, run, "result", textOf(data.content));
    else this.summarize(subagent, run, "text", reportIn(text));
    this.end(run, status);
  }
}

export function launchOf(input: Fields): Launch {
  return {
    description: stringOf(input.description),
    agentType: stringOf(input.subagent_type),
    prompt: stringOf(input.prompt),
    background: input.run_in_background === true,
  };
}

export function isAcknowledgement({ status, text, data }: Outcome): boolean {
  if (status !== "completed") return false;
  return typeof data?.status === "string" ? data.status !== "completed" : text.startsWith(ACKNOWLEDGEMENT);
}

/** The id follows the report, which may quote other ids. */
export function agentIdOf({ text, data }: Outcome): string | undefined {
  return stringOf(data?.agentId) ?? [...text.matchAll(AGENT_ID)].at(-1)?.[1];
}

/** The report within what the model was told: after a warning that indents it, and before the id and usage. */
function reportIn(text: string): string {
  const body = text.slice(0, [...text.matchAll(AGENT_ID)].at(-1)?.index);
  const warning = HAND_BACK.exec(body);
  return warning ? body.slice(warning.index + warning[0].length).replace(/^ {2}/gm, "") : body;
}
