import type { Failure } from "@turnwise/core";
import type { DecoderContext } from "@turnwise/core/adapter";
import { type Fields, imagesOf, readInput, textOf, wordsOf } from "../wire.ts";

/** A prompt that was sent, and has not come back as a user message. */
export interface Prompt {
  id: string;
  /** As the agent got it. */
  text: string;
  steer: boolean;
  /** The line that sent it. */
  line: string;
  /** It has its user item already, because its slash command printed something. */
  taken?: boolean;
  /** What pi has done with it: `started` a run, or `queued` it. */
  disposition?: unknown;
  /** An abort was sent after it. */
  interrupted?: boolean;
  /** The agent was asked to give it back. */
  recalled?: boolean;
}

export const UNTAKEN: Failure = { code: "aborted", message: "the agent was stopped before it took the prompt" };

/** The prompts and steers that the agent has not begun on, oldest first. */
export class Prompts {
  readonly #context: DecoderContext;
  readonly #list: Prompt[] = [];

  constructor(context: DecoderContext) {
    this.#context = context;
  }

  get all(): readonly Prompt[] {
    return this.#list;
  }

  get(id: string): Prompt | undefined {
    return this.#list.find((prompt) => prompt.id === id);
  }

  /** The host wrote a prompt, a steer or a follow-up, perhaps for the second time. */
  sent(id: string, command: Fields, line: string): void {
    const known = this.get(id);
    if (known) {
      Object.assign(known, { interrupted: false, recalled: false, disposition: undefined });
      return;
    }
    const text = textOf(readInput({ content: command.message }).content);
    const attachments = imagesOf(readInput({ content: command.images ?? [] }).content);
    this.#list.push({ id, text, line, steer: command.type === "steer" || command.streamingBehavior === "steer" });
    this.#context.report({ type: "prompt.sent", id, text: command.padded ? text.slice(1) : text, attachments });
  }

  remove(prompt: Prompt): void {
    this.#list.splice(this.#list.indexOf(prompt), 1);
  }

  /** Templates and hooks can rewrite a prompt, so without an equal text it is the first that the agent would take. */
  match(text: string, inTurn: boolean): Prompt | undefined {
    const list = this.#list;
    return list.find((each) => each.text === text) ?? (inTurn ? list.find(({ steer }) => steer) : undefined) ?? list[0];
  }

  /** The prompts that the reply to `clear_queue` lists. The agent takes the oldest first, so these are the newest. */
  listedIn({ steering, followUp }: Fields): Prompt[] {
    const listed = new Set<Prompt>();
    for (const text of [...wordsOf(steering), ...wordsOf(followUp)]) {
      const left = this.#list.filter((each) => !listed.has(each) && !each.taken && each.disposition !== "started");
      const prompt = left.findLast((each) => each.text === text) ?? left.at(-1);
      if (prompt) listed.add(prompt);
    }
    return this.#list.filter((each) => listed.has(each));
  }
}
