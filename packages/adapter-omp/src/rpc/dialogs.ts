import { type Question, type RequestOption, TurnwiseError } from "@turnwise/core";
import { type CommandOf, type DecoderContext, stringOf, wire } from "@turnwise/core/adapter";
import * as z from "zod";
import type { Conversation } from "../conversation/conversation.ts";
import type { Call } from "../conversation/scope.ts";
import { type Fields, recordsOf, wordOf, wordsOf } from "../wire.ts";

const readDialog = wire(
  z.object({
    id: z.string(),
    method: z.enum(["select", "confirm", "input", "editor"]),
    title: z.string(),
    message: z.string().optional(),
    placeholder: z.string().optional(),
    prefill: z.string().optional(),
    options: z.array(z.string()).optional(),
    optionDetails: z.array(z.object({ description: z.string().optional() })).optional(),
    timeout: z.number().optional(),
  }),
);
type Dialog = ReturnType<typeof readDialog>;

interface Open {
  dialog: Dialog;
  kind: "approval" | "confirm" | "question";
  question?: Question;
  /** When the agent stops waiting, which it does without a word. */
  deadline: number;
}

const ALLOW_OR_DENY: RequestOption[] = [
  { id: "allow", kind: "allow", label: "Approve" },
  { id: "deny", kind: "deny", label: "Deny" },
];
const ANSWER_OR_DISMISS: RequestOption[] = [
  { id: "answer", kind: "answer", label: "Answer" },
  { id: "dismiss", kind: "deny", label: "Dismiss" },
];

// The entries that OMP's `ask` tool adds to a question's own.
const OTHER = "Other (type your own)";
const DONE = "Done selecting";
const RECOMMENDED = / \(Recommended\)$/;

/** Approvals and questions, which both agents send as dialogs for an extension's user interface. */
export class Dialogs {
  readonly #conversation: Conversation;
  readonly #context: DecoderContext;
  readonly #open = new Map<string, Open>();
  /**
   * The rest of an answer. `ask` takes several choices, or typed text, through one dialog after another. Our first
   * response lists the later values as `rest`, so that a replay too knows that those dialogs are no new questions.
   */
  #rest: { question: string; values: string[] } | undefined;

  constructor(conversation: Conversation, context: DecoderContext) {
    this.#conversation = conversation;
    this.#context = context;
  }

  /** An `extension_ui_request` that waits for a response. One that can't be read is cancelled. */
  ask(frame: Fields, now: number): void {
    let dialog: Dialog;
    try {
      dialog = readDialog(frame);
    } catch (error) {
      this.#respond(wordOf(frame.id), { cancelled: true });
      throw error;
    }
    if (this.#continue(dialog)) return;
    const deadline = now + (dialog.timeout || Infinity);
    const tool = dialog.options?.join() === "Approve,Deny" ? /^Allow tool: (.*)/.exec(dialog.title)?.[1] : undefined;
    if (tool !== undefined) {
      this.#open.set(dialog.id, { dialog, deadline, kind: "approval" });
      this.#approval(dialog, tool);
    } else if (dialog.method === "confirm") {
      this.#open.set(dialog.id, { dialog, deadline, kind: "confirm" });
      const { id, title, message: detail } = dialog;
      this.#context.report({ type: "request", id, kind: "approval", title, detail, options: ALLOW_OR_DENY });
    } else {
      this.#open.set(dialog.id, { dialog, deadline, kind: "question", question: this.#question(dialog) });
    }
  }

  /** The host wrote an `extension_ui_response`. */
  responded(response: Fields): void {
    const id = stringOf(response.id) ?? "";
    const open = this.#open.get(id);
    if (!open) return;
    this.#open.delete(id);
    const values = wordsOf(response.rest);
    if (open.question && values.length > 0) this.#rest = { question: open.question.text, values };
    const allowed = response.value === "Approve" || response.confirmed === true;
    const given = open.kind === "question" ? "answered" : allowed ? "allowed" : "denied";
    const dismissed = this.#conversation.aborted ? "cancelled" : "denied";
    this.#context.report({ type: "request.end", id, outcome: response.cancelled ? dismissed : given });
  }

  /** The agent no longer waits for this one. */
  withdrawn(id: string): void {
    if (this.#open.delete(id)) this.#context.report({ type: "request.end", id, outcome: "cancelled" });
  }

  expire(now: number): void {
    if (this.#open.size > 0) for (const [id, { deadline }] of this.#open) if (now >= deadline) this.withdrawn(id);
  }

  /** An abort waits for a dialog that an extension opened without a signal. */
  cancelAll(): void {
    for (const id of this.#open.keys()) this.#respond(id, { cancelled: true });
  }

  answer({ request: id, option, answers }: CommandOf<"answer">): void {
    const open = this.#open.get(id);
    if (!open) throw new TurnwiseError("not_found", "the agent no longer waits for this answer");
    const allow = option.kind === "allow";
    if (open.kind === "approval") this.#respond(id, { value: allow ? "Approve" : "Deny" });
    else if (open.kind === "confirm") this.#respond(id, { confirmed: allow });
    else if (option.kind !== "answer" || !open.question) this.#respond(id, { cancelled: true });
    else {
      const given = new Map(Object.entries(answers ?? {})).get(open.question.id) ?? [];
      const [value, ...rest] = stepsOf(open.dialog, open.question, given);
      if (value === undefined) throw new TurnwiseError("invalid_argument", `"${open.question.id}" needs an answer`);
      this.#respond(id, rest.length > 0 ? { value, rest } : { value });
    }
  }

  /** An approval names no call, so it is matched to the first waiting one that its text fits. */
  #approval({ id, title: text }: Dialog, tool: string): void {
    const { calls } = this.#conversation.root;
    const candidates = calls.waiting().filter(([, call]) => call.name === tool && !call.asked);
    const [callId, call] = candidates.find(([, each]) => fits(each, text)) ?? candidates[0] ?? [];
    if (call) call.asked = true;
    const subject = stringOf(call?.args.command) ?? call?.changes?.map(({ path }) => path).join(", ");
    const detail = [text.split("\n").slice(1).join("\n"), calls.previews.get(callId ?? "")]
      .filter(Boolean)
      .join("\n\n");
    const fields = { title: subject || tool, detail: detail || undefined, item: call?.item, input: call?.args };
    this.#context.report({ type: "request", id, kind: "approval", ...fields, options: ALLOW_OR_DENY });
  }

  #question({ id, method, title, options = [], optionDetails, placeholder, prefill }: Dialog): Question {
    const [call, asked] = this.#askedBy(title) ?? [];
    const own = options.includes(OTHER);
    const question: Question = {
      id: stringOf(asked?.id) ?? "answer",
      text: stringOf(asked?.question) ?? title,
      header: stringOf(asked?.header),
      choices: options
        .map((label, index) => ({
          label: own ? label.replace(RECOMMENDED, "") : label,
          description: optionDetails?.[index]?.description,
        }))
        .filter(({ label }) => label !== OTHER),
      multiple: asked?.multi === true && method === "select",
      freeText: own || method !== "select",
    };
    const fields = { title: question.text, detail: prefill || placeholder, item: call?.item, questions: [question] };
    this.#context.report({ type: "request", id, kind: "question", ...fields, options: ANSWER_OR_DISMISS });
    return question;
  }

  /** The `ask` call and the question in it that a dialog shows. One of several has its number after its text. */
  #askedBy(title: string): [Call, Fields] | undefined {
    const [, text, number] = /^(?:\(\d+ selected\) )?(.*?)(?: \((\d+)\/\d+\))?$/s.exec(title) ?? [];
    for (const [, call] of this.#conversation.root.calls.waiting()) {
      const questions = call.name === "ask" ? recordsOf(call.args.questions) : [];
      const asked = [questions[Number(number) - 1], ...questions].find(
        (each) => each && (each.question === text || each.question === title),
      );
      if (asked) return [call, asked];
    }
    return undefined;
  }

  #continue({ id, method, title, options }: Dialog): boolean {
    const rest = this.#rest;
    if (!rest || (method !== "editor" && !title.includes(rest.question))) return false;
    const value = rest.values.shift();
    if (rest.values.length === 0) this.#rest = undefined;
    // The entry that ends a multiple choice begins with the theme's tick.
    const done = value === DONE ? options?.findLast((label) => label.endsWith(` ${DONE}`)) : undefined;
    this.#respond(id, { value: done ?? value });
    return true;
  }

  #respond(id: string, fields: Fields): void {
    this.#context.write(JSON.stringify({ type: "extension_ui_response", id, ...fields }));
  }
}

function fits({ args, changes }: Call, text: string): boolean {
  if (typeof args.command === "string") return text.endsWith(`\nCommand: ${args.command}`);
  return changes?.some(({ path }) => `${text}\n`.includes(`: ${path}\n`)) ?? false;
}

/** The values that give an answer, one for each dialog that it takes. */
function stepsOf({ title, options = [] }: Dialog, question: Question, given: string[]): string[] {
  if (!options.includes(OTHER)) return given.slice(0, 1);
  const labels = new Map(question.choices.map(({ label }, index) => [label, options[index] ?? label]));
  const chosen = [...new Set(given)].flatMap((each) => labels.get(each) ?? []);
  // Typed text replaces what was ticked. Among several questions it is also the only way to end a multiple choice.
  const typed = given.some((each) => !labels.has(each)) || (question.multiple && title !== question.text);
  if (typed) return [OTHER, given.join(", ")];
  return question.multiple ? [...chosen, DONE] : chosen.slice(0, 1);
}
