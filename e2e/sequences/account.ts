/** What the app knows of its prompts, against which a session and its agent are checked. */
import type { SessionEvent, Snapshot, Turn } from "@turnwise/core";
import { type Heard, promptsIn, tagsIn } from "./responder.ts";

export function tagsOfTurns(turns: readonly Turn[]): string[] {
  return turns.flatMap(({ items }) => items.flatMap((item) => (item.kind === "user" ? tagsIn(item.text) : [])));
}

/** The prompts of one stored session. A prompt's id is its tag. */
export class Account {
  /** The model that was chosen last, unless it is uncertain whether that took effect. */
  model: string | undefined;
  /** Each prompt that the session accepted, with the turn that took it. */
  #accepted = new Map<string, string | undefined>();
  /** The prompts that are gone because the app asked for that. */
  #removed = new Map<string, "withdrawn" | "rewound">();
  /** The prompts that the app has asked to take back since it last sent them. */
  #recalled = new Set<string>();

  constructor(readonly id: string) {}

  /** The account of a fork. Prompts that no turn took stay with the original. */
  copy(id: string): Account {
    const copy = new Account(id);
    copy.model = this.model;
    copy.#accepted = new Map([...this.#accepted].filter(([, turnId]) => turnId !== undefined));
    copy.#removed = new Map(this.#removed);
    return copy;
  }

  get withdrawn(): string[] {
    return [...this.#removed].flatMap(([tag, how]) => (how === "withdrawn" ? tag : []));
  }

  recall(tag: string): void {
    this.#recalled.add(tag);
  }

  /** `opening` marks the events from before the app could call anything, when no turn may go with its prompts. */
  hear(event: SessionEvent, opening: boolean): void {
    if (event.type === "prompt.queued") {
      this.#accepted.set(event.prompt.id, undefined);
      this.#removed.delete(event.prompt.id);
    } else if (event.type === "prompt.dequeued") {
      const { promptId: tag, turnId, unsent } = event;
      this.#accepted.set(tag, turnId);
      if (turnId === undefined && !unsent && this.#recalled.has(tag)) this.#removed.set(tag, "withdrawn");
    } else if (event.type === "turns.rewound" && !opening) {
      for (const [tag, turnId = ""] of this.#accepted) {
        if (event.turnIds.includes(turnId)) this.#removed.set(tag, "rewound");
      }
    }
  }

  /** In a session at rest, each prompt is in exactly one place. */
  faultsOfSession({ threads, queue, unsent = [], requests }: Snapshot): string[] {
    const places = [
      ...tagsOfTurns(threads[0]?.turns ?? []).map((tag) => [tag, "in a turn"]),
      ...unsent.map(({ id }) => [id, "unsent"]),
      ...this.#removed,
    ];
    const faults = [...this.#accepted.keys()].flatMap((tag) => {
      const found = places.filter(([each]) => each === tag).map(([, place]) => place);
      return found.length === 1 ? [] : `${tag} is ${found.join(" and ") || "lost"}`;
    });
    const running = threads
      .flatMap(({ turns }) => turns.flatMap((turn) => [turn, ...turn.items]))
      .filter(({ status }) => status === "running");
    return [...faults, ...[...queue, ...requests, ...running].map(({ id }) => `${id} is still waiting or running`)];
  }

  /** The model gets the prompts that the session shows: no other, none twice, and in that order. */
  faultsOfRequest({ threads }: Snapshot, request: Heard): string[] {
    const shown = tagsOfTurns(threads[0]?.turns ?? []);
    const { whole, summarized } = promptsIn(request);
    const expected = shown.filter((tag) => whole.includes(tag) || !summarized.includes(tag));
    const faults: string[] = [];
    if (whole.join() !== expected.join() || summarized.some((tag) => !shown.includes(tag))) {
      faults.push(`the session shows [${shown}], and the model got [${whole}] and a summary of [${summarized}]`);
    }
    if (this.model && !request.model.includes(this.model.replace(/.*\//, ""))) {
      faults.push(`the app chose the model ${this.model}, and the request went to ${request.model}`);
    }
    return faults;
  }
}
