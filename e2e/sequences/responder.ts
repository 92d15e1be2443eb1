/** The model's part. Each prompt has a tag, which the model never repeats but in a summary, as `kept-` for `tag-`. */
import { gate, type Reply } from "@turnwise/testkit";
import type { Work } from "./plan.ts";
import type { TargetTools } from "./target.ts";

/** A request to the model. `text` is all of it, since some agents put a steer in a system message or a tool's result. */
export interface Heard {
  model: string;
  text: string;
}

export function tagsIn(text: string): string[] {
  return text.match(/\btag-\d+-\d+\b/g) ?? [];
}

/** The prompts of a request: those that it has word for word, in order, and those that a summary stands for. */
export function promptsIn({ text }: Heard): { whole: string[]; summarized: string[] } {
  const summarized = (text.match(/\bkept-\d+-\d+\b/g) ?? []).map((each) => each.replace("kept", "tag"));
  return { whole: tagsIn(text), summarized };
}

export class Responder {
  /** Whether a reply has been held since the last release. */
  holding = false;
  readonly #work = new Map<string, Work>();
  readonly #firstRequests = new Map<string, Heard>();
  #gate = gate();

  constructor(private readonly tools: TargetTools) {}

  /** Sets what the model does when this prompt is first the latest that it hears. */
  expect(tag: string, work: Work): void {
    this.#work.set(tag, work);
    this.#firstRequests.delete(tag);
  }

  firstRequestWith(tag: string): Heard | undefined {
    return this.#firstRequests.get(tag);
  }

  /** Ends every held reply and waiting command. */
  release(): void {
    this.tools.release();
    this.#gate.open();
    this.#gate = gate();
    this.holding = false;
  }

  reset(): void {
    this.release();
    this.#work.clear();
    this.#firstRequests.clear();
  }

  summary(request: Heard): string {
    const { whole, summarized } = promptsIn(request);
    const kept = [...new Set([...summarized, ...whole])].map((tag) => tag.replace("tag", "kept"));
    return `<summary>The user asked for these tasks: ${kept.join(", ")}.</summary>`;
  }

  reply(request: Heard): Reply {
    const { tools } = this;
    const { whole, summarized } = promptsIn(request);
    const isSubagent = whole.length + summarized.length === 0;
    if (isSubagent) return { ...(tools.report?.("Found it.") ?? { text: "Found it." }), before: this.#hold() };

    const tag = whole.at(-1) ?? "";
    const work = this.#work.get(tag);
    if (this.#work.delete(tag)) this.#firstRequests.set(tag, request);
    switch (work) {
      case "stall":
        return { text: ["Let me ", "think."], hold: this.#hold() };
      case "tool":
        return { calls: [tools.shell("touch touched")] };
      case "command":
        return { calls: [tools.shell(tools.waitingCommand())] };
      case "background":
        return { calls: [(tools.backgroundShell ?? tools.shell)(tools.waitingCommand())] };
      case "subagent": {
        const call = tools.subagent?.({ description: "Look around", prompt: "Look around.", background: true });
        return call ? { calls: [call] } : { text: "I work alone." };
      }
      default:
        return { text: "Done." };
    }
  }

  #hold(): Reply["hold"] {
    this.holding = true;
    return this.#gate;
  }
}
