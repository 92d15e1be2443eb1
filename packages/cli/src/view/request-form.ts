import type { Answer, Question, Request, RequestOption } from "@turnwise/core";
import { linesOf, oneLine } from "./text.ts";

const DETAIL_LINES = 12;
const SHORTCUTS = new Map<string, RequestOption["kind"]>([
  ["y", "allow"],
  ["yes", "allow"],
  ["a", "allowAlways"],
  ["n", "deny"],
  ["no", "deny"],
]);

/** One request at a terminal: what to show, and what the typed lines mean. */
export class RequestForm {
  readonly #answers: [string, string[]][] = [];

  constructor(readonly request: Request) {}

  get #question(): Question | undefined {
    return this.request.kind === "question" ? this.request.questions?.[this.#answers.length] : undefined;
  }

  /** What is being typed must not be shown. */
  get isSecret(): boolean {
    return this.#question?.secret === true;
  }

  /** What the person must be able to read whole before deciding, if it is too long to keep on screen. */
  get preface(): string[] {
    const lines = this.#subject();
    return lines.length > DETAIL_LINES ? lines : [];
  }

  lines(): string[] {
    const question = this.#question;
    if (question) {
      const choices = question.choices.map(({ label, description }, i) => {
        return `  ${i + 1}. ${oneLine(label)}${description && description !== label ? `: ${oneLine(description)}` : ""}`;
      });
      const ways = [
        choices.length > 0 && (question.multiple ? "numbers" : "a number"),
        question.freeText && "your own answer",
      ];
      return [
        `? ${oneLine(question.text, 1000)}`,
        ...choices,
        `  Type ${ways.filter(Boolean).join(" or ")}, or - to decline.`,
      ];
    }
    const [title = "", ...rest] = this.preface.length > 0 ? ["The request above"] : this.#subject();
    const options = this.request.options.map(({ label }, i) => `${i + 1}. ${oneLine(label, 60)}`).join("   ");
    return [`? Allow: ${title}`, ...rest.map((line) => `  ${line}`), `  ${options}   (or y, n)`];
  }

  /** Takes a typed line, and gives the answer once there is a whole one. */
  submit(line: string): Answer | undefined {
    const text = line.trim();
    const { options } = this.request;
    const question = this.#question;
    if (!question || text === "-") {
      const kind = text === "-" ? "deny" : SHORTCUTS.get(text.toLowerCase());
      const option = kind ? options.find((each) => each.kind === kind) : options[Number(text) - 1];
      return option && { optionId: option.id };
    }
    const given = read(question, text);
    if (given) this.#answers.push([question.id, given]);
    return this.#question ? undefined : { answers: Object.fromEntries(this.#answers) };
  }

  #subject(): string[] {
    const { title, detail = "" } = this.request;
    return [...linesOf(title), ...linesOf(detail)];
  }
}

function read({ choices, multiple, freeText, optional }: Question, text: string): string[] | undefined {
  if (text === "") return optional ? [] : undefined;
  const picked = text.split(/[\s,]+/).map((word) => choices[Number(word) - 1]?.label);
  if (picked.every((label) => label !== undefined) && (multiple || picked.length === 1)) return picked;
  return freeText || choices.some(({ label }) => label === text) ? [text] : undefined;
}
